//! Builds that one cache makes and another uses.

use crate::support::Project;
use crate::support::history::{CRASHES, History};
use crate::support::server::Server;

/// The compiler is a script that calls the real one by its whole path.
const SOURCE: &str = r##"[{git: mycc, build: 'install -D mycc $PREFIX/lib/real; mkdir $PREFIX/bin;
        printf "#!/bin/sh\nexec $PREFIX/lib/real \"\$@\"" >$PREFIX/bin/mycc; chmod +x $PREFIX/bin/mycc'}]"##;

/// Bisects on an empty cache, after removing the last one. Returns the builds and the messages.
fn bisect_afresh(project: &mut Project, cache: &str) -> (u64, String) {
    project.bash(r#"rm -rf "$FIRSTBAD_CACHE" results"#);
    project.cache = project.path(cache);
    let output = project.bisect(0, 15, &["-j1"]);
    let messages = output.stderr.clone();
    (project.assert_found(output, 9)["builds"].as_u64().unwrap(), messages)
}

fn sharing(location: &str) -> Project {
    let mut project = History::breaking(16, 9, CRASHES).project();
    project.sources("[master]", SOURCE, "");
    project.env.push(("FIRSTBAD_BUILD_CACHE", location.to_owned()));
    project
}

#[test]
fn a_second_cache_makes_no_build_of_those_in_a_shared_folder() {
    let mut project = sharing("shared");
    assert!(bisect_afresh(&mut project, "first").0 >= 4);
    assert_eq!(bisect_afresh(&mut project, "the-second-one").0, 0);
    project.firstbad(&["doctor"]).says(&["ok      builds  shared in"]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_damaged_build_on_a_server_is_made_and_stored_again() {
    let server = Server::start();
    let mut project = sharing(&format!("{}/builds", server.url));
    let (builds, _) = bisect_afresh(&mut project, "first");
    server.damage(".tar.zst");
    let (rebuilt, messages) = bisect_afresh(&mut project, "second");
    assert!(rebuilt == builds && messages.contains("is not used: wrong checksum"), "{messages}");
    assert_eq!(bisect_afresh(&mut project, "third").0, 0);
}

#[test]
fn a_place_that_takes_no_builds_costs_only_a_warning() {
    let mut project = sharing("matrix.yaml/builds");
    assert!(bisect_afresh(&mut project, "first").1.contains("was not stored"));
    project.firstbad(&["doctor"]).says(&["missing builds", "FIRSTBAD_BUILD_CACHE"]);
}
