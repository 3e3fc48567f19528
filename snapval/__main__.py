from snapval.cli import main

main()
