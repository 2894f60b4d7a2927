//! Packages from a generated conda channel, in both of conda's formats.

use std::io::Read;

use serde_json::json;

use crate::support::server::{Server, archive, sha256, wheel};
use crate::support::{MYCC, Project};

const CHANNEL: &str = "/t/secret-token/forge";

fn plain_tar(files: &[(&str, &str)]) -> Vec<u8> {
    all_of(flate2::read::GzDecoder::new(&archive(files)[..]))
}

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Serves version 1 of `mycc` as a `.tar.bz2`, and version 2 as a `.conda`.
fn project_with_channel(server: &Server) -> Project {
    let mut index = json!({"packages": {}, "packages.conda": {}});
    for (version, section, ending) in
        [("1", "packages", "tar.bz2"), ("2", "packages.conda", "conda")]
    {
        let mut record = json!({"name": "mycc", "version": version, "build": "0", "build_number": 0,
            "depends": [], "subdir": "noarch"});
        let paths =
            json!({"paths_version": 1, "paths": [{"_path": "bin/mycc", "path_type": "hardlink"}]});
        let (about, paths) = (record.to_string(), paths.to_string());
        let tar = plain_tar(&[
            ("info/index.json", &about),
            ("info/paths.json", &paths),
            ("bin/mycc", MYCC),
        ]);
        let package = match ending {
            "conda" => wheel(&[("pkg-mycc.tar.zst", zstd::encode_all(&tar[..], 1).unwrap())]),
            _ => all_of(bzip2::read::BzEncoder::new(&tar[..], Default::default())),
        };
        let name = format!("mycc-{version}-0.{ending}");
        record["sha256"] = sha256(&package).into();
        index[section][&name] = record;
        server.serve(&format!("{CHANNEL}/noarch/{name}"), package);
    }
    server.serve(&format!("{CHANNEL}/noarch/repodata.json"), index.to_string());
    let mut project = Project::new().with_own_cache();
    project.sources("[1, 2]", "[{conda: 'mycc=={version}'}]", "").case("a.mc", "");
    project.env.push(("FIRSTBAD_CONDA_CHANNEL", format!("{}{CHANNEL}", server.url)));
    project
}

#[test]
fn a_package_in_either_format_is_downloaded_once_and_runs() {
    let server = Server::start();
    project_with_channel(&server).run("local", &[]).expect(0).has_outcomes("pass pass");
    assert_eq!(server.downloads(), 3, "the index and two packages");
}

#[test]
fn a_damaged_package_is_refused_without_showing_the_channels_token() {
    let server = Server::start();
    let project = project_with_channel(&server);
    server.damage(".tar.bz2");
    server.damage(".conda");
    let output = project.run("local", &[]).has_outcomes("broken broken");
    assert_eq!(output.column("reason").matches("wrong checksum").count(), 2);
    assert!(!output.stdout.contains("secret-token"), "{}", output.stdout);
    assert!(project.cached_toolchains().is_empty());
}
