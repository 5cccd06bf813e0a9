package forge

import (
	"strings"
	"unicode"

	"github.com/belay/belay/internal/sys/lazy"
)

const (
	nonJoiner, zeroWidthJoiner = '\u200c', '\u200d'
	textStyle, emojiStyle      = '\ufe0e', '\ufe0f'
	keycap                     = '\u20e3'
	blackFlag                  = '\U0001f3f4'
	brailleBlank               = '\u2800'
)

// flagTags make a black flag that of England, Scotland or Wales. No other tags are displayed.
var flagTags = lazy.Compile(`^\x{e0067}\x{e0062}(\x{e0065}\x{e006e}\x{e0067}|\x{e0073}\x{e0063}\x{e0074}|\x{e0077}\x{e006c}\x{e0073})\x{e007f}`)

const flagTagCount = 6

// withoutInvisible drops the characters that nobody sees, and counts them.
func withoutInvisible(text string) (_ string, dropped int) {
	var out strings.Builder
	runes := []rune(" " + text + " ")
	tags := 0
	for i := 1; i < len(runes)-1; i++ {
		r := runes[i]
		switch {
		case tags > 0:
			tags--
		case r == blackFlag && flagTags.MatchString(string(runes[i+1:min(i+1+flagTagCount, len(runes))])):
			tags = flagTagCount
		case isInvisible(r) && !shapes(runes[i-1], r, runes[i+1]):
			dropped++
			runes[i] = 0 // so that it is no reason to keep the next
			continue
		}
		out.WriteRune(r)
	}
	return out.String(), dropped
}

func isInvisible(r rune) bool {
	if r == '\n' || r == '\t' || unicode.Is(unicode.Prepended_Concatenation_Mark, r) {
		return false
	}
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}

// shapes reports whether an invisible character changes how its neighbours look.
func shapes(before, r, after rune) bool {
	switch r {
	case textStyle, emojiStyle:
		return isPictograph(before) || after == keycap && strings.ContainsRune("#*0123456789", before)
	case zeroWidthJoiner:
		return usesJoiners(before) || (isPictograph(before) || before == emojiStyle) && isPictograph(after)
	default:
		return r == nonJoiner && usesJoiners(before)
	}
}

func isPictograph(r rune) bool {
	// The range has room for emoji that are newer than Go's tables.
	return r > unicode.MaxASCII && unicode.IsSymbol(r) && r != brailleBlank || r >= 0x1f300 && r <= 0x1faff || strings.ContainsRune("‼⁉ℹ〰〽", r)
}

func usesJoiners(r rune) bool {
	return !isInvisible(r) && unicode.In(r, unicode.L, unicode.M) && (r >= '\u0600' && r <= '\u0dff' || // Arabic to Sinhala
		unicode.In(r, unicode.Myanmar, unicode.Khmer, unicode.Mongolian))
}
