//! Debian mirrors that speak only HTTP, belong to a vendor, or have lost a suite.

use std::io::Read;

use crate::support::server::{Server, sha256};
use crate::support::{Project, require_program, require_user_namespaces};

/// Serves a suite that has no packages, signed with a new key that is left in `keyring.gpg`.
fn serve_suite(project: &Project, server: &Server, top: &str, origin: &str) {
    require_program("gpg");
    let mut index = Vec::new();
    liblzma::read::XzEncoder::new(&b""[..], 1).read_to_end(&mut index).unwrap();
    let mut release = format!("Origin: {origin}\nCodename: bullseye\nSHA256:\n");
    for port in ["amd64", "arm64"] {
        let path = format!("main/binary-{port}/Packages.xz");
        release += &format!(" {} {} {path}\n", sha256(&index), index.len());
        server.serve(&format!("{top}/dists/bullseye/{path}"), index.clone());
    }
    let signed = project.write("Release", release).bash(
        "export GNUPGHOME=$(mktemp -d); trap 'gpgconf --kill all; rm -r $GNUPGHOME' EXIT
        gpg -q --batch --passphrase '' --quick-gen-key generated@example.invalid ed25519
        gpg --export >keyring.gpg; gpg --clearsign <Release",
    );
    server.serve(&format!("{top}/dists/bullseye/InRelease"), signed + "\n");
}

fn project_of_bullseye() -> Project {
    require_user_namespaces();
    let mut project = Project::new().with_own_cache();
    project.sources("[1]", "[{debian: {suite: bullseye, packages: [mycc]}}]", "").case("a.mc", "");
    project.env.push(("FIRSTBAD_DEBIAN_KEYRING", "keyring.gpg".to_owned()));
    project
}

/// The index is empty, so this is what firstbad says once it has accepted it.
const ACCEPTED: &str = "it has no package `mycc`";

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs gpg and user namespaces")]
fn a_mirror_over_http_is_used_only_as_far_as_it_is_signed() {
    let (mut project, server) = (project_of_bullseye(), Server::start());
    project.env.push(("FIRSTBAD_DEBIAN_MIRROR", server.url.clone()));
    serve_suite(&project, &server, "", "Debian");
    project.run("local", &[]).says(&[ACCEPTED]);

    server.damage("Packages.xz");
    project.run("local", &[]).says(&["wrong checksum"]);

    project.bash("cp keyring.gpg first.gpg");
    serve_suite(&project, &server, "", "Debian");
    project.bash("mv first.gpg keyring.gpg");
    project.run("local", &[]).says(&["no good signature", "FIRSTBAD_DEBIAN_KEYRING"]);
    project.env.push(("FIRSTBAD_DEBIAN_KEYRING", "none".to_owned()));
    project.run("local", &[]).says(&[ACCEPTED]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs gpg and user namespaces")]
fn a_suite_that_has_left_the_mirror_comes_from_the_archive() {
    let (mut project, server) = (project_of_bullseye(), Server::start());
    project.env.push(("FIRSTBAD_DEBIAN_MIRROR", format!("{}/mirror", server.url)));
    serve_suite(&project, &server, "/archive", "Debian");
    let advice = ["has no suite bullseye", "FIRSTBAD_DEBIAN_ARCHIVE"];
    project.run("local", &[]).has_outcomes("broken").says(&advice);
    project.firstbad(&["doctor"]).says(&advice);
    project.env.push(("FIRSTBAD_DEBIAN_ARCHIVE", format!("{}/archive", server.url)));
    project.run("local", &[]).says(&[ACCEPTED]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs gpg and user namespaces")]
fn a_vendors_repository_is_not_taken_for_debians() {
    let (mut project, server) = (project_of_bullseye(), Server::start());
    project.env.push(("FIRSTBAD_DEBIAN_MIRROR", String::new()));
    serve_suite(&project, &server, "/vendor", "Vendor");
    serve_suite(&project, &server, "/debian", "Debian");
    let with_sources = |folders: &[&str], command: &str| {
        let lines = folders.iter().map(|name| format!("deb {}/{name} bullseye main\n", server.url));
        project.write("apt/sources.list", lines.collect::<String>()).bash(&format!(
            r#"unshare -Urm sh -c 'mount --bind apt /etc/apt; "$FIRSTBAD" {command} || true'"#
        ))
    };
    assert!(with_sources(&["vendor"], "doctor").contains("is a vendor's repository"));
    assert!(with_sources(&["vendor", "debian"], "run --backend local --json").contains(ACCEPTED));
}
