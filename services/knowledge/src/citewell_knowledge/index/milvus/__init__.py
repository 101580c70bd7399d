"""The distributed search backend. Milvus proposes candidates, which are rescored from PostgreSQL's rows."""
