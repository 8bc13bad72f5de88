"""`deskhand doctor`: is everything that the desk needs there, and working?"""

import sys
from dataclasses import asdict

import click

from deskhand.cli.options import desk_option, desk_spec, json_option
from deskhand.cli.terminal import show_json, show_line


@click.command()
@json_option
@desk_option
def doctor(as_json: bool) -> None:
    """Check the model, the database, the index and each connection.

    It sends the model two small requests, changes nothing in your systems, and exits with 1 if a check fails.
    """
    from deskhand.cli.examination import examine

    spec = desk_spec()
    findings = examine(spec)
    healthy = all(finding.status != "fail" for finding in findings.values())
    if as_json:
        checks = [{"name": name, **asdict(finding)} for name, finding in findings.items()]
        show_json({"desk": spec, "ok": healthy, "checks": checks})
    else:
        for name, finding in findings.items():
            show_line(f"{'FAIL' if finding.status == 'fail' else finding.status:4}  {name:13}  {finding.detail}")
    if not healthy:
        sys.exit(1)
