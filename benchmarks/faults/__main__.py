import time
from typing import get_args

import click

from benchmarks.faults.controls import CONTROLS
from benchmarks.faults.log import BackEnd, Control
from benchmarks.faults.run import run
from benchmarks.faults.tally import KILL_ROWS, OUTAGE_ROWS, ROWS, STORY_ROWS, Tally
from deskhand import DeskhandError


@click.command(context_settings={"show_default": True})
@click.option("--refunds", type=click.IntRange(min=4), default=1000)
@click.option(
    "--workers", type=click.IntRange(min=2), default=16, help="Processes, an even number: they race in pairs."
)
@click.option("--seed", default=0, help="Fixes the refunds and the dice, but not how processes are scheduled.")
@click.option("--database", help="A path or URL for Assistant. By default, a temporary SQLite file.")
@click.option("--postgres", is_flag=True, help="Start a private PostgreSQL, restart it and cut its connections.")
@click.option(
    "--control",
    "controls",
    type=click.Choice(list(CONTROLS)),
    multiple=True,
    help="Remove one guard, and play the refunds that need it. The target is then to show the fault. Repeatable.",
)
def main(
    refunds: int, workers: int, seed: int, database: str | None, postgres: bool, controls: tuple[Control, ...]
) -> None:
    """Race approvers and kill workers, then count what the back ends paid. Exits with 1 if a target is missed."""
    if workers % 2:
        raise click.BadParameter("workers race in pairs, so give an even number.", param_hint="--workers")
    if postgres and database:
        raise click.UsageError("--postgres restarts a server of its own, never yours. Leave out --database.")
    for control in controls or (None,):
        began = time.monotonic()
        try:
            tally = run(
                refunds=refunds, workers=workers, seed=seed, database=database, postgres=postgres, control=control
            )
        except DeskhandError as error:
            raise click.ClickException(str(error)) from None
        seconds, must_show = time.monotonic() - began, CONTROLS[control].shows if control else None
        _show(tally, f"{f'CONTROL {control}, ' if control else ''}seed {seed}, {workers} workers", postgres)
        pace = f"{seconds:.0f} s, {refunds / seconds:.1f} refunds a second."
        if missed := tally.missed(must_show, outages=postgres):
            raise click.ClickException("\n".join([f"Missed: {'; '.join(missed)}. {pace}", *tally.evidence[:10]]))
        verdict = f"Without the guard: {tally.total(must_show)} {must_show}." if must_show else "Every target was met."
        click.echo(f"{verdict} {pace}")


def _show(tally: Tally, title: str, outages: bool) -> None:
    names = get_args(BackEnd)
    click.echo(f"{title:<44}" + "".join(f"{name:>9}" for name in (*names, "total")))
    for row in (*ROWS, *KILL_ROWS, *STORY_ROWS, *(OUTAGE_ROWS if outages else ())):
        counts = (*(tally.back_ends[name][row] for name in names), tally.total(row))
        click.echo(f"{row:<44}" + "".join(f"{count:>9}" for count in counts))


if __name__ == "__main__":
    main()
