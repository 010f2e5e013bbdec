"""The report's tables as LaTeX, and a document that shows them with the figures."""

import itertools
import re
import string
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from dqn_tui.report.tables import Table

TABLES = "tables.tex"
_ROWS_TO_A_PAGE = 36
_SPECIAL = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them for its options
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "ο": "o",  # omicron has no command
}
_AS_THEY_ARE = "±×÷°§µ·–—‘’“”…←→¡¿ßæÆœŒøØłŁı"  # every engine has these, in its default font
_ACCENTS = dict(  # LaTeX's command for each combining mark
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = re.compile("[α-ρσ-ωΓΔΘΛΞΠΣΦΨΩ]")


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character.isascii() or character in _AS_THEY_ARE:
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0] in string.ascii_letters and (accent := _ACCENTS.get(parts[1:])):
        return f"\\{accent}{{{parts[0]}}}"
    if _GREEK.fullmatch(character):
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.lower() if character.islower() else name.title()}$"
    # pdfLaTeX stops at a character that it does not know, so there it is shown by its number.
    return f"\\ifdefined\\Umathchar{{{character}}}\\else{{U+{ord(character):04X}}}\\fi{{}}"


def escaped(text: str) -> str:
    """LaTeX that prints this text, and does nothing else."""
    text = "".join(map(_character, unicodedata.normalize("NFC", text)))
    text = re.sub(r"(?<![^ (])-(?=\d)", "$-$", text)
    return re.sub("-(?=-)", "-{}", text)  # or the start of a flag would become a dash


def _row(cells: Sequence[str]) -> str:
    indent = r"\quad " if cells[0].startswith(" ") else ""
    return indent + " & ".join(escaped(cell.strip()) for cell in cells) + r" \\"


def _floats(table: Table) -> Iterator[str]:
    heading, *rows = table.rows
    pages = list(itertools.batched(rows, _ROWS_TO_A_PAGE, strict=False))
    for number, page in enumerate(pages, 1):
        part = f" ({number} of {len(pages)})" if len(pages) > 1 else ""
        notes = table.notes if number == len(pages) else []
        yield "\n".join(
            [
                r"\begin{table}",
                rf"\caption{{{escaped(table.title + part)}}}",
                r"\smallskip\centerline{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{l{'r' * (len(heading) - 1)}}}",
                *(r"\toprule", _row(heading), r"\midrule", *map(_row, page), r"\bottomrule"),
                r"\end{tabular}}}",
                r"\smallskip\footnotesize\raggedright",
                *map(escaped, notes),
                r"\end{table}",
            ]
        )


def tables(shown: Sequence[Table]) -> str:
    floats = (text for table in shown for text in _floats(table))
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}.", *floats]) + "\n"


def document(title: str, preamble: Sequence[str], figures: Mapping[str, str]) -> str:
    """`figures` has the caption of each file."""
    blocks = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}\usepackage{booktabs,float,graphicx}",
        r"\floatplacement{table}{H}\floatplacement{figure}{H}\setlength{\parindent}{0pt}",
        r"\begin{document}\raggedright",
        rf"\section*{{{escaped(title)}}}",
        *map(escaped, preamble),
        rf"\input{{{TABLES}}}",
    ]
    size = r"width=0.8\linewidth,height=0.85\textheight,keepaspectratio"
    for name, caption in figures.items():
        picture = rf"\centering\includegraphics[{size}]{{{name}}}"
        blocks.append(
            "\n".join([r"\begin{figure}", picture, rf"\caption{{{escaped(caption)}}}", r"\end{figure}"])
        )
    return "\n\n".join([*blocks, r"\end{document}"]) + "\n"
