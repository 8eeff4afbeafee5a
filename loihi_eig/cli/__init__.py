"""The ``loihi-eig`` command. Each subcommand imports what it needs once it runs."""

import typer

from loihi_eig.cli import commands
from loihi_eig.cli.messages import PlainErrors
from loihi_eig.export.vectors import vectors

app = typer.Typer(
    cls=PlainErrors,
    help="Spiking networks that learn eigenvectors within the limits of Intel's Loihi 2.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (commands.demo, commands.fit, commands.transform, commands.report, vectors):
    app.command()(command)
