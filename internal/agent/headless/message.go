package headless

import "strings"

// Message joins the paragraphs that have any text.
func Message(paragraphs ...string) string {
	var kept []string
	for _, p := range paragraphs {
		if p = strings.TrimSpace(p); p != "" {
			kept = append(kept, p)
		}
	}
	return strings.Join(kept, "\n\n") + "\n"
}

// Correction tells an agent why its result was refused, if it was.
func Correction(why string) string {
	if why == "" {
		return ""
	}
	return "## Your last result was refused\n\n" + why + "\n\nHand in a corrected result. The files are as you left them."
}

// Guidance passes on the monitor's messages, if there are any.
func Guidance(said []string) string { return strings.Join(said, "\n\n") }
