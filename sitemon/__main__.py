from sitemon.cli import main

main()
