"""The files that describe a release must agree with the control file."""

import json
import re

from tools.host import ROOT

META = json.loads((ROOT / "META.json").read_text())
VERSION = re.search(r"default_version = '(.*)'", (ROOT / "hnsw.control").read_text())[1]


def test_meta_has_what_pgxn_requires():
    required = {"abstract", "license", "maintainer", "meta-spec", "name", "provides", "version"}
    assert required <= set(META)
    assert re.fullmatch(r"\d+\.\d+\.\d+", META["version"])
    assert (ROOT / META["provides"]["hnsw"]["file"]).exists()


def test_versions_agree():
    assert META["version"] == VERSION
    assert META["provides"]["hnsw"]["version"] == VERSION
    assert (ROOT / "debian" / "changelog").read_text().startswith(f"hnsw ({VERSION}) ")
