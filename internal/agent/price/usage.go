package price

// Usage counts a call's tokens. No two counts overlap, and Output includes reasoning.
type Usage struct {
	Input, CacheRead, CacheWrite, Output int64
}

// Prompt is the size of the request.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// counted is what counts against the budget in tokens.
func (u Usage) counted() int64 { return u.Input + u.CacheWrite + u.Output }

// Tokens estimates a text that nobody counted, by the usual rule for English and code.
func Tokens(bytes int) int64 { return int64(bytes/4 + 1) }

// Counts is a call's tokens as a server reports them. OpenAI counts the cache within
// Prompt and Reasoning within Completion. Others count either beside them, or show
// them only in Total. Any count may be missing.
type Counts struct {
	Prompt, CacheRead, CacheWrite int64
	Completion, Reasoning         int64
	Total                         int64
}

// Usage has each billed token once. What only the total shows is taken for output,
// which hidden reasoning is.
func (c Counts) Usage() Usage {
	const absurd = 1 << 40 // keeps sums from overflowing
	for _, count := range []*int64{&c.Prompt, &c.CacheRead, &c.CacheWrite, &c.Completion, &c.Reasoning, &c.Total} {
		*count = min(max(*count, 0), absurd)
	}
	u := Usage{Input: c.Prompt, CacheRead: c.CacheRead, CacheWrite: c.CacheWrite, Output: c.Completion}
	if !c.cacheIsBeside() {
		u.Input -= c.CacheRead + c.CacheWrite
	}
	if c.Reasoning > c.Completion {
		u.Output += c.Reasoning
	}
	u.Output = max(u.Output, c.Total-u.Prompt())
	return u
}

// cacheIsBeside reports whether Prompt leaves the cached tokens out: they do not fit
// in it, or they explain the total where reasoning alone does not.
func (c Counts) cacheIsBeside() bool {
	cached, excess := c.CacheRead+c.CacheWrite, c.Total-c.Prompt-c.Completion
	return cached > c.Prompt || excess != c.Reasoning && (excess == cached || excess == cached+c.Reasoning)
}
