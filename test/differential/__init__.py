"""Tables written and read by Paimon's Java implementation, compared with what we read."""
