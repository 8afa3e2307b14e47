"""What all the other packages use: questions and answers, costs, records, errors."""
