from lineage_db.cli import main

main()
