#!/usr/bin/env python3
"""Prints the whole profile of a release, or how a second release differs from it."""

import argparse
import re

import store


def matching(profile: store.Profile, pattern: str) -> store.Profile:
    sections = {
        key: {name: item for name, item in section.items() if re.search(pattern, name)}
        for key, section in profile.items()
        if isinstance(section, dict)
    }
    return {key: section for key, section in sections.items() if section}


def main() -> None:
    profiles = store.load()
    # A series means its last patch.
    named = profiles | {release.rpartition(".")[0]: found for release, found in profiles.items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", choices=named, metavar="RELEASE")
    parser.add_argument("other", choices=named, metavar="OTHER", nargs="?")
    parser.add_argument("--only", metavar="REGEX", help="only these modules, classes and operators")
    options = parser.parse_args()
    shown = named[options.release]
    if options.other:
        shown = store.difference(shown, named[options.other])
    print(store.render(matching(shown, options.only) if options.only else shown))


if __name__ == "__main__":
    main()
