//! Finding the engine, and leaving nothing behind in it.

use std::process::Stdio;

use crate::support::server::sha256;
use crate::support::{Project, backends, processes_named, require_engine, wait_until};

#[test]
fn with_no_engine_auto_is_local_and_docker_is_broken() {
    let mut project = Project::new();
    project.env.push(("DOCKER_HOST", format!("unix://{}", project.path("none.sock").display())));
    project.case("a.mc", "true");
    project.run("auto", &[]).expect(0).says(&["backend: local (no Docker engine answers"]);
    project
        .run("docker", &[])
        .expect(3)
        .has_outcomes("broken")
        .says(&["none.sock", "--backend local"]);
    project.firstbad(&["doctor"]).expect(0).says(&["missing docker", "ok      matrix"]);
}

#[test]
fn the_current_docker_context_names_the_engine() {
    let mut project = Project::new();
    project.env.extend([("DOCKER_HOST", String::new()), ("DOCKER_CONTEXT", String::new())]);
    project.env.push(("DOCKER_CONFIG", project.path("docker").display().to_string()));
    let meta = format!(
        r#"{{"Endpoints": {{"docker": {{"Host": "unix://{}"}}}}}}"#,
        project.path("work.sock").display()
    );
    project.write("docker/config.json", r#"{"currentContext": "work"}"#);
    project.write(&format!("docker/contexts/meta/{}/meta.json", sha256(b"work")), meta);
    project.firstbad(&["doctor", "--backend", "docker"]).expect(3).says(&["work.sock"]);
}

fn containers_of(project: &Project, process: u32) -> String {
    project.bash(&format!("docker ps --all --quiet --filter label=firstbad.pid={process}"))
}

#[test]
fn a_signal_leaves_no_process_or_container_and_keeps_finished_cells() {
    for backend in backends() {
        for signal in ["INT", "TERM", "KILL"] {
            let marker = format!("sleeper-of-{}-{backend}-{signal}", std::process::id());
            let project = Project::new();
            project.case("a.mc", "true").case("b.mc", format!("exec -a {marker} sleep 600"));
            let mut child = project
                .command(&["run", "-j", "1", "--backend", backend])
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            wait_until("the cell runs", || !processes_named(&marker).is_empty());
            let id = child.id();
            let has_container = || backend == "docker" && !containers_of(&project, id).is_empty();
            assert_eq!(has_container(), backend == "docker");
            project.bash(&format!("kill -{signal} {id}"));
            assert!(!child.wait().unwrap().success());
            let is_clean = || processes_named(&marker).is_empty() && !has_container();
            if signal == "KILL" {
                wait_until("the worker notices", is_clean);
            }
            assert!(is_clean(), "{backend} after {signal}");
            assert_eq!(project.run(backend, &["a.mc"]).column("cached"), "true");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn a_container_killed_from_outside_is_broken_and_never_a_crash() {
    require_engine();
    let marker = format!("tenant-of-{}", std::process::id());
    let project = Project::new();
    project.case("a.mc", format!("exec -a {marker} sleep 600"));
    let mut child = project
        .command(&["run", "--backend", "docker"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the run gives up", || {
        if !processes_named(&marker).is_empty() {
            project.bash(&format!(
                "docker ps -q --filter label=firstbad.pid={} | xargs -r docker kill || true",
                child.id()
            ));
        }
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(containers_of(&project, child.id()), "");
}
