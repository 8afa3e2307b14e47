"""What all the other packages speak: questions and answers, costs, records, errors."""
