"""The `simdoe` command, and the command line of the ready-made studies."""
