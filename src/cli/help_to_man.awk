# Turn the --help of a program into its manual page, so that the two cannot disagree.
# Variables: page, version and others (the names of all the pages).

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

function open_paragraph() {
    if (after_blank)
        print ".PP"
    after_blank = 0
}

NR == 1 {
    synopsis = substr($0, length("Usage: ") + 1)
    next
}

NR == 2 { next }

NR == 3 {
    sub(/\.$/, "")
    printf ".TH %s 1 \"\" \"rankhop %s\" \"User Commands\"\n.nh\n.ad l\n", toupper(page), version
    print ".SH NAME\n" page " \\- " tolower(substr($0, 1, 1)) substr($0, 2)
    print ".SH SYNOPSIS\n" escaped(synopsis) "\n.SH DESCRIPTION\n" escaped($0) "."
    next
}

/^$/ {
    after_blank = 1
    next
}

after_blank && /^[A-Z][A-Za-z ]*:$/ {
    sub(/:$/, "")
    in_examples = /^Example/
    after_blank = 0
    print ".SH " toupper($0)
    next
}

in_examples && /^  / {
    print ".nf\n" escaped(substr($0, 3)) "\n.fi"
    next
}

# An option or a command, with its help after two spaces or on the lines below.
/^  [^ ]/ {
    entry = substr($0, 3)
    gap = index(entry "  ", "  ")
    print ".TP\n\\fB" escaped(substr(entry, 1, gap - 1)) "\\fR"
    $0 = substr(entry, gap)
    after_blank = 0
}

/[^ ]/ {
    open_paragraph()
    sub(/^ +/, "")
    print escaped($0)
}

END {
    if (NR < 3)
        exit 1
    print ".SH EXIT STATUS\n0 for success, 1 for a failure, 2 for wrong usage.\n.SH SEE ALSO"
    count = split(others, names, " ")
    for (i = 1; i <= count; i++)
        if (sub(/\.1$/, "", names[i]) && names[i] != page)
            print ".BR " escaped(names[i]) " (1)"
}
