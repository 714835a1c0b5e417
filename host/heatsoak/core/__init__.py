"""The plain values, definitions and wording that every other part of the host builds on."""
