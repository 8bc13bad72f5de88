import time

import click

from benchmarks.faults.desk import CONTROLS, Control
from benchmarks.faults.run import run
from benchmarks.faults.tally import KILL_ROWS, OUTAGE_ROWS, REPLAY_ROWS, ROWS
from deskhand import DeskhandError


@click.command(context_settings={"show_default": True})
@click.option("--refunds", type=click.IntRange(min=20), default=1000)
@click.option("--workers", type=click.IntRange(min=2), default=6, help="Processes, an even number: they race in pairs.")
@click.option("--seed", default=0, help="Fixes the refunds and the dice, but not how processes are scheduled.")
@click.option("--database", help="A path or URL for Assistant. By default, a temporary SQLite file.")
@click.option("--postgres", is_flag=True, help="Start a private PostgreSQL, restart it and cut its connections.")
@click.option("--replays", is_flag=True, help="Keep every checkpoint, and replay, resume and edit earlier ones.")
@click.option(
    "--control",
    type=click.Choice(list(CONTROLS)),
    is_flag=False,
    flag_value="ledger",
    help="Remove the ledger's guard, or the wait before a lookup is believed. The target is then to show doubles.",
)
def main(
    refunds: int, workers: int, seed: int, database: str | None, postgres: bool, replays: bool, control: Control | None
) -> None:
    """Race approvers and kill workers, then count what the back ends paid. Exits with 1 if a target is missed."""
    if workers % 2:
        raise click.BadParameter("workers race in pairs, so give an even number.", param_hint="--workers")
    if postgres and database:
        raise click.UsageError("--postgres restarts a server of its own, never yours. Leave out --database.")
    if control == "wait" and not postgres:
        raise click.UsageError("--control wait needs --postgres: only there is a lock lost by a live worker.")
    began = time.monotonic()
    try:
        tally = run(
            refunds=refunds,
            workers=workers,
            seed=seed,
            database=database,
            postgres=postgres,
            control=control,
            replays=replays,
        )
    except DeskhandError as error:
        raise click.ClickException(str(error)) from None
    title = f"{'CONTROL, ' * bool(control)}seed {seed}, {workers} workers, {time.monotonic() - began:.0f} s"
    names = sorted(tally.back_ends)
    click.echo(f"{title:<44}" + "".join(f"{name:>9}" for name in (*names, "total")))
    for row in (*ROWS, *KILL_ROWS, *(REPLAY_ROWS if replays else ()), *(OUTAGE_ROWS if postgres else ())):
        counts = (*(tally.back_ends[name][row] for name in names), tally.total(row))
        click.echo(f"{row:<44}" + "".join(f"{count:>9}" for count in counts))
    if missed := tally.missed(bool(control), outages=postgres, replays=replays):
        raise click.ClickException("\n".join([f"Missed: {'; '.join(missed)}.", *tally.evidence[:10]]))
    click.echo("Without the guard, refunds were doubled." if control else "Every target was met.")


if __name__ == "__main__":
    main()
