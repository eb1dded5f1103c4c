package setup

import (
	"runtime"
	"strconv"
	"strings"
	"unicode"
)

// Quote writes a command line that the platform's shell reads back as these words.
func Quote(words ...string) string {
	plain, escapedQuote := "-_./:=+,@", `'\''`
	if runtime.GOOS == "windows" {
		plain, escapedQuote = `-_./:=+\`, "''" // PowerShell
	}
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(plain, r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case strings.ContainsFunc(word, unicode.IsControl):
			escaped := strconv.Quote(word) // keeps control codes off the terminal
			word = "$'" + strings.ReplaceAll(escaped[1:len(escaped)-1], "'", `\'`) + "'"
		case word == "" || strings.ContainsFunc(word, special):
			word = "'" + strings.ReplaceAll(word, "'", escapedQuote) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
