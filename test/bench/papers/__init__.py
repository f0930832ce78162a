"""The question of each paper behind weft, as we read it, put to the lab and the planner."""
