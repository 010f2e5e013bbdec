from dqn_tui.cli import main

main()
