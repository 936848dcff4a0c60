"""What the field package does at installation, in a folder of its own and with stand-ins for systemd."""

import configparser
import os
import re
import subprocess

import pytest

from bench.program import ROOT

STAND_INS = {
    "systemd-sysusers": "",
    "systemctl": 'case "$*" in *owl.service) [ -e owl ] ;; *) echo "$*" >> asked ;; esac',
    # There is no such user here.
    "install": 'exec /usr/bin/install $(echo "$*" | sed "s/-o weedsight -g weedsight//")',
}


def install(folder):
    for name, line in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "asked").write_text("")
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "DPKG_ROOT": str(folder)}
    command = ["sh", ROOT / "packaging/postinst", "configure"]
    said = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return said, (folder / "asked").read_text()


def test_it_makes_a_token_once_and_starts_the_page(tmp_path):
    said, asked = install(tmp_path)
    file = tmp_path / "var/lib/weedsight/token"
    token = file.read_text()
    assert re.fullmatch(r"[a-z2-9]{16}\n", token)
    assert file.stat().st_mode & 0o777 == 0o600
    assert f":8718/?token={token}" in said
    assert "enable --now weedsight.service" in asked
    assert install(tmp_path) == ("", "")
    assert file.read_text() == token


@pytest.mark.parametrize("present", ["owl", "var/lib/weedsight/machine.ini"])
def test_it_starts_nothing_beside_owl_or_on_a_machine(tmp_path, present):
    (tmp_path / present).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / present).touch()
    said, asked = install(tmp_path)
    assert "sudo systemctl" in said
    assert not asked


def test_the_service_excludes_owls():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "packaging/weedsight.service")
    for key in "Conflicts", "After":
        assert "owl.service" in unit["Unit"][key].split()
