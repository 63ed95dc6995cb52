from grnjax.cli import main

main()
