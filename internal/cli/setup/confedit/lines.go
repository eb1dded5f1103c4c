package confedit

import "strings"

const (
	blanks     = " \t"
	whitespace = " \t\r\n"
)

// newlineOf returns the line end that text uses first.
func newlineOf(text string) string {
	at := strings.IndexAny(text, "\r\n")
	switch {
	case at < 0:
		return "\n"
	case strings.HasPrefix(text[at:], "\r\n"):
		return "\r\n"
	}
	return text[at : at+1]
}

func lineStart(text string, at int) int { return strings.LastIndexAny(text[:at], "\r\n") + 1 }

// lineEnd is the offset of the line end that follows at, or the end of the text.
func lineEnd(text string, at int) int {
	if length := strings.IndexAny(text[at:], "\r\n"); length >= 0 {
		return at + length
	}
	return len(text)
}

func lineNumber(text string, at int) int { return strings.Count(text[:at], "\n") + 1 }

// indentAt is the indentation of the line that holds at.
func indentAt(text string, at int) string {
	start := lineStart(text, at)
	return text[start:skip(text, start, blanks)]
}

func startsLine(text string, at int) bool { return skip(text, lineStart(text, at), blanks) == at }

// skip is the first offset from at that holds none of these characters.
func skip(text string, at int, characters string) int {
	return len(text) - len(strings.TrimLeft(text[at:], characters))
}

func splice(text string, start, end int, insert string) string {
	return text[:start] + insert + text[end:]
}

// cut removes a range and the blanks after it, and its line too if nothing else is on it.
func cut(text string, start, end int) string {
	end = skip(text, end, blanks)
	if startsLine(text, start) && end == lineEnd(text, end) {
		return dropLines(text, lineStart(text, start), end)
	}
	return splice(text, start, end, "")
}

// dropLines removes from a line's start to a line's end, and one line end with it.
func dropLines(text string, start, end int) string {
	if end < len(text) {
		return splice(text, start, end+len(newlineOf(text[end:])), "")
	}
	return strings.TrimSuffix(strings.TrimSuffix(text[:start], "\n"), "\r")
}
