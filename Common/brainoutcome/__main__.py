from brainoutcome.cli import main

main()
