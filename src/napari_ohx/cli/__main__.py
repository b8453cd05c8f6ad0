from napari_ohx.cli.app import main

main()
