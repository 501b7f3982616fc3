import sys

from warplens.runners.harness.child import main

main(*sys.argv[1:])
