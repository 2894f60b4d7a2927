//! An engine that is reached over TCP, and so is given uploads and no mounts.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::history::{CRASHES, History};
use crate::support::proxy::{Mode, Proxy};
use crate::support::{Project, require_engine};

/// Two runs that upload the same file at once each make an image of it, and only one is kept.
fn wait_for_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    require_engine();
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn through_tcp(project: &mut Project) -> Proxy {
    let proxy = Proxy::on_loopback();
    project.env.push(("DOCKER_HOST", proxy.host.clone()));
    proxy
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn a_grid_runs_with_no_bind_mount_and_leaves_only_its_toolchain() {
    let _turn = wait_for_turn();
    let mut project = Project::new().with_own_cache();
    let proxy = through_tcp(&mut project);
    project.case("Inputs/data", "kill -SEGV $$").case("a.mc", "source ${1%/*}/Inputs/data");
    project
        .case("b.mc", "not touch ${1%/*}/new && not touch $0 && touch own && [[ $(ls) == own ]]");
    project.run("docker", &[]).has_outcomes("crash pass").says(&["by upload"]);
    let requests = proxy.take_requests();
    assert!(
        requests.contains(r#""Mounts":[{"#)
            && !requests.contains(r#""Type":"bind""#)
            && !requests.contains(r#""Binds""#)
    );

    project.case("Inputs/data", "true").run("docker", &[]).expect(0);
    let requests = proxy.take_requests();
    assert_eq!(requests.matches("/archive?").count(), 1, "only the cases are uploaded again");
    let cache = requests.split(r#""firstbad.cache":""#).nth(1).unwrap().split('"').next().unwrap();
    assert_eq!(
        project.bash(&format!(
            "for list in ps images; do docker $list -aq --filter label=firstbad.cache={cache}; done"
        )),
        ""
    );
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn a_build_goes_there_and_its_compiler_and_log_come_back() {
    let _turn = wait_for_turn();
    let mut project = History::linear(2, |number| [CRASHES, "("][number].to_owned()).project();
    project.cache = Project::empty().cache;
    let _proxy = through_tcp(&mut project);
    project
        .run("docker", &["--rev", "c0", "--rev", "c1"])
        .has_outcomes("crash broken")
        .says(&["syntax error"]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn a_case_from_elsewhere_is_uploaded_with_the_files_that_it_names_alone() {
    let _turn = wait_for_turn();
    let mut project = Project::new();
    let _proxy = through_tcp(&mut project);
    project.write("loose/inc/used.inc", "true").write("loose/taxes", "true");
    project.write("loose/a.mc", "source ${1%/*}/inc/used.inc && [[ $(ls ${1%/*} | wc -l) == 2 ]]");
    project.run("docker", &["loose/a.mc"]).has_outcomes("pass");
    project.write("loose/a.mc", "word=tax; source ${1%/*}/${word}es");
    project.run("docker", &["loose/a.mc"]).has_outcomes("broken").says(&["cannot see", "taxes"]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn an_engine_that_denies_mounts_gets_uploads() {
    let _turn = wait_for_turn();
    let mut project = Project::new().with_own_cache();
    let proxy = Proxy::on_socket(&project.path("desktop.sock"));
    proxy.set(Mode::DenyingMounts);
    project.env.push(("DOCKER_HOST", proxy.host.clone()));
    project.case("a.mc", "kill -SEGV $$").case("b.mc", "true");
    project.run("docker", &[]).has_outcomes("crash pass").says(&["so they are uploaded"]);
    assert_eq!(project.run("docker", &[]).column("cached"), "true true");
}

/// The server runs for each connection as ssh's proxy command, so it listens on no port.
#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine and OpenSSH")]
fn an_engine_is_reached_over_ssh() {
    let _turn = wait_for_turn();
    let mut project = Project::new().with_own_cache();
    project.bash(
        r#"ssh-keygen -q -N '' -t ed25519 -f key; ((UID)) || mkdir -p /run/sshd; mkdir bin
        printf '%s\n' "HostKey $PWD/key" "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' 'UsePAM yes' \
            "SetEnv PATH=$PATH DOCKER_HOST=${DOCKER_HOST-}" >server
        printf '%s\n' "IdentityFile $PWD/key" "UserKnownHostsFile $PWD/known" 'StrictHostKeyChecking accept-new' \
            'Host big' "ProxyCommand /usr/sbin/sshd -i -f $PWD/server" 'Host gone' 'ProxyCommand false' >client
        printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$(type -P ssh)" "$PWD/client" >bin/ssh; chmod +x bin/ssh"#,
    );
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project.env.extend([("PATH", path), ("DOCKER_HOST", "ssh://big".to_owned())]);
    project.case("a.mc", "kill -SEGV $$").case("b.mc", "true");
    project.run("docker", &[]).has_outcomes("crash pass").says(&["ssh://big, by upload"]);
    project.env.push(("DOCKER_HOST", "ssh://gone".to_owned()));
    project.run("docker", &[]).expect(3).says(&["no Docker engine answers at ssh://gone"]);
}
