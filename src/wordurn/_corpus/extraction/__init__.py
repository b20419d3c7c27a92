"""Text and cells from PDF, Word, HTML and workbooks. Its process imports nothing heavy."""
