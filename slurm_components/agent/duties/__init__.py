"""Each module has a function `plan`, from what the agent observes to what it does next."""
