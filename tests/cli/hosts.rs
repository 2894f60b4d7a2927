//! Machines that are set up in other ways than the one that runs the tests.

use crate::support::server::Server;
use crate::support::{Project, backends, require_user_namespaces};

/// Runs a firstbad command where one of the kernel's settings reads differently.
fn with_kernel_setting(project: &Project, name: &str, value: &str, command: &str) -> String {
    require_user_namespaces();
    project.write(&format!("kernel/{name}"), value);
    project.bash(&format!(
        r#"cat /proc/sys/kernel/osrelease >kernel/osrelease
        unshare -Urm sh -c 'mount --bind kernel /proc/sys/kernel; "$FIRSTBAD" {command} || true'"#
    ))
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn a_piped_core_handler_is_stopped_by_a_limit_of_one_byte() {
    let project = Project::new();
    project.case("a.mc", "grep -E '^Max core file size +1 +1 ' /proc/self/limits");
    let with_apport = |command| {
        with_kernel_setting(&project, "core_pattern", "|/usr/share/apport/apport %p", command)
    };
    assert!(with_apport("run --backend local").contains("1 pass"));
    assert!(with_apport("doctor").contains("kept from /usr/share/apport/apport"));
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn the_doctor_names_apparmors_rule_and_the_way_round_it() {
    let setting = "apparmor_restrict_unprivileged_userns";
    let said = with_kernel_setting(&Project::new(), setting, "1\n", "doctor");
    assert!(said.contains("AppArmor's rule") && said.contains("qemu-user-static"), "{said}");
}

#[test]
fn the_doctor_recognises_snap_desktop_and_the_containerd_store() {
    let (mut project, engine) = (Project::new(), Server::start());
    engine.generate(|path| {
        let info = r#"{"Architecture": "ARCH", "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]],
            "DockerRootDir": "/var/snap/docker/common", "OperatingSystem": "Docker Desktop"}"#;
        let version = r#"{"Version": "29.0.0", "ApiVersion": "1.52"}"#;
        let answer = if path.ends_with("/info") { info } else { version };
        Some(answer.replace("ARCH", std::env::consts::ARCH).into())
    });
    project.env.push(("DOCKER_HOST", engine.url.replace("http", "tcp")));
    project.firstbad(&["doctor"]).says(&["from snap", "Docker Desktop", "containerd image store"]);
}

#[test]
fn no_cell_can_gain_privileges() {
    let project = Project::new();
    project.case("a.mc", "grep -E '^NoNewPrivs:\\s1' /proc/self/status");
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("pass");
    }
}

#[test]
fn a_library_that_glibc_refuses_is_no_verdict() {
    let project = Project::new();
    let refusal = "echo 'libopenlibm.so: cannot enable executable stack as shared object requires: Invalid argument' >&2; exit 1";
    project.case("a.mc", refusal).run("local", &[]).has_outcomes("broken");
    project.script("builds/1/bin/mycc", &format!("#!/bin/sh\n{refusal}"));
    project.run("local", &[]).has_outcomes("broken").says(&["glibc 2.41", "--backend docker"]);
}

#[test]
fn a_profile_can_ask_for_whichever_architecture_is_native() {
    let project = Project::new();
    let matrix = |profile| format!("arch: [x86_64, aarch64]\nprofiles: {{default: '{profile}'}}");
    project.sources("[1]", "[{path: builds/1}]", &matrix("!emulated")).case("a.mc", "true");
    assert_eq!(project.run("local", &[]).column("arch"), std::env::consts::ARCH);
    project.sources("[1]", "[{path: builds/1}]", &matrix("emulated"));
    project.firstbad(&["doctor"]).says(&["all of its default cells are emulated"]);
}

#[test]
fn the_slurm_script_asks_for_more_than_one_cpu() {
    let project = Project::new();
    project.script("bin/sbatch", "#!/bin/sh\necho \"$@\"");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/slurm-grid.sh");
    let asked =
        |setting| project.bash(&format!("PATH=$PWD/bin:$PATH {setting} '{script}' 2 || true"));
    assert!(asked("").contains("--exclusive"));
    assert!(asked("FIRSTBAD_CPUS=8").contains("--cpus-per-task=8"));
}

#[test]
fn each_command_has_a_manual_page() {
    let project = Project::empty();
    project.firstbad(&["man", "pages"]).expect(0);
    assert!(
        project.bash("cat pages/firstbad.1 pages/firstbad-bisect.1").contains("first\\-parent")
    );
}
