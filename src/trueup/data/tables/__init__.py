"""Tables: delimited text, workbooks and Parquet."""
