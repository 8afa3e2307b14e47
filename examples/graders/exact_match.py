"""An exact-match check. Labels will show how many correct answers it misses."""


def grade(item):
    if str(item["answer"]).strip().casefold() == str(item["reference"]).strip().casefold():
        return "yes"
    return "no", f"Expected {item['reference']}."
