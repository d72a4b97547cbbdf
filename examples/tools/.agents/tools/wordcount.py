#!/usr/bin/env python3
# description: Count a text file's words, and list the most frequent
# argument: path (string) The file to read
# argument: top (integer, optional) How many words to list; 3 by default
# writes: false

import json
import re
import sys
from collections import Counter
from pathlib import Path


def main() -> None:
    arguments = json.load(sys.stdin)
    try:
        text = Path(arguments["path"]).read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"cannot read {arguments['path']}: {error}")
    words = Counter(re.findall(r"\w+", text.lower()))
    top = dict(words.most_common(int(arguments.get("top", 3))))
    print(json.dumps({"words": words.total(), "top": top}, ensure_ascii=False))


if __name__ == "__main__":
    main()
