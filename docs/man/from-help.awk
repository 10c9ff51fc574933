# SPDX-License-Identifier: Apache-2.0
# Turns a program's --help, with no wrapped lines, into its manual page.
# Variables: name, section, version, docdir, and others (the pages to refer to).

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function add(text) {
	if (!(heading in body))
		order[++headings] = heading
	body[heading] = body[heading] text "\n"
}

# The first @length_of_tag characters of the line are a tag, and the rest explains it.
function add_entry(length_of_tag,    tag, text) {
	tag = substr($0, 1, length_of_tag)
	text = substr($0, length_of_tag + 1)
	sub(/^ +/, "", tag)
	sub(/^ +/, "", text)
	add(".TP\n\\fB" escaped(tag) "\\fR" (text == "" ? "" : "\n" escaped(text)))
}

/^$/ { after_blank = 1; next }

sub(/^(Usage:|  or: ) /, "") {
	heading = "SYNOPSIS"
	add(escaped($0) "\n.br")
	next
}

heading == "SYNOPSIS" {
	heading = "DESCRIPTION"
	summary = tolower(substr($0, 1, 1)) substr($0, 2)
	sub(/[.:]( .*)?$/, "", summary)
}

/^[A-Z][a-z ]*:$/ {
	heading = toupper(substr($0, 1, length($0) - 1))
	next
}

{
	if (heading ~ /^EXAMPLE/ && /^ /) {
		add(".EX\n" escaped(substr($0, 3)) "\n.EE")
	} else if (match($0, /^ +(-., )?--[^ ]+/)) {
		heading = "OPTIONS"
		add_entry(RLENGTH)
	} else if (/^ [A-Z].*:$/) {
		heading = "OPTIONS"
		add(".SS " escaped(substr($0, 2, length($0) - 2)))
	} else if (match($0, /^  [^ ]+( [A-Z[][][A-Z]+)*/)) {
		add_entry(RLENGTH)
	} else if (sub(/^ +/, "")) {
		add(escaped($0))
	} else {
		if (/^The exit status/)
			heading = "EXIT STATUS"
		else if (heading == "OPTIONS" || heading ~ /^EXAMPLE/)
			heading = "DESCRIPTION"
		add((after_blank && heading in body ? ".PP\n" : "") escaped($0))
	}
	after_blank = 0
}

END {
	if (summary == "")
		exit 1
	printf ".TH %s %s \"\" \"cstrace %s\"\n.nh\n.ad l\n", toupper(name), section, version
	printf ".SH NAME\n%s \\- %s\n", name, escaped(summary)
	for (i = 1; i <= headings; i++)
		printf ".SH %s\n%s", order[i], body[order[i]]
	print ".SH SEE ALSO"
	count = split(others, pages, " ")
	for (i = 1; i <= count; i++) {
		sub(/.*\//, "", pages[i])
		page = substr(pages[i], 1, length(pages[i]) - 2)
		if (page != name)
			printf ".BR %s (%s),\n", page, substr(pages[i], length(pages[i]))
	}
	printf "and the manual in\n.IR %s .\n", docdir
}
