"""PTX in, PTX with checks out. Nothing here needs a GPU."""
