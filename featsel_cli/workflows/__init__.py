"""One workflow for each command, which runs the stages from reading to writing."""
