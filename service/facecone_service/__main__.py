from facecone_service.cli import main

main()
