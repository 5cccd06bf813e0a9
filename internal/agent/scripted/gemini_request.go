package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// geminiAPI is the Gemini API, for one request: its path names the model.
type geminiAPI struct {
	model   string
	streams bool
	// reply is the header of the answer. This API names a delay in the body.
	reply http.Header
}

func (s *Server) routeGemini(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1beta/models/{target}", func(w http.ResponseWriter, r *http.Request) {
		switch model, method, _ := strings.Cut(r.PathValue("target"), ":"); method {
		case "generateContent", "streamGenerateContent":
			s.handler(geminiAPI{model: model, streams: method != "generateContent", reply: w.Header()})(w, r)
		case "countTokens":
			size, _ := io.Copy(io.Discard, r.Body)
			writeJSON(w, http.StatusOK, object{"totalTokens": tokens(int(size))})
		default:
			http.NotFound(w, r)
		}
	})
}

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction"`
	Contents []geminiContent `json:"contents"`
	Tools    []struct {
		Functions []struct {
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parametersJsonSchema"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
}

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text      string          `json:"text"`
	Data      json.RawMessage `json:"inlineData"`
	Signature string          `json:"thoughtSignature"`
	Call      *struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"functionCall"`
	Response *struct {
		Name   string          `json:"name"`
		Fields json.RawMessage `json:"response"`
	} `json:"functionResponse"`
}

func (g geminiAPI) parse(header http.Header, body []byte) (request, error) {
	var c geminiRequest
	if err := json.Unmarshal(body, &c); err != nil {
		return request{}, fmt.Errorf("the body is not a generateContent request: %w", err)
	}
	if header.Get("X-Goog-Api-Key") == "" && header.Get("Authorization") == "" {
		return request{}, errors.New("an API key is required")
	}
	r := request{model: g.model, stream: g.streams}
	for _, tool := range c.Tools {
		for _, f := range tool.Functions {
			if !identifier.MatchString(f.Name) {
				return request{}, fmt.Errorf("the name of the function %q must match %s", f.Name, identifier)
			}
			r.parts = append(r.parts, part{kind: toolDefinition, id: f.Name, text: f.Description + string(f.Parameters)})
		}
	}
	for _, p := range c.System.Parts {
		r.parts = append(r.parts, part{kind: systemText, text: p.Text})
	}
	for i, content := range c.Contents {
		if err := r.addGeminiContent(content); err != nil {
			return request{}, fmt.Errorf("contents[%d]: %w", i, err)
		}
		r.parts[len(r.parts)-1].breakpoint = true // this API caches unasked
	}
	if strings.HasPrefix(g.model, "gemini-3") {
		return r, checkSignatures(c.Contents)
	}
	return r, nil
}

// addGeminiContent pairs calls and results by name and place, as ids are optional.
func (r *request) addGeminiContent(c geminiContent) error {
	speaker := userText
	switch {
	case len(c.Parts) == 0:
		return errors.New("parts must not be empty")
	case c.Role == "model":
		speaker = assistantText
		r.turns++
	case c.Role != "user" && c.Role != "":
		return fmt.Errorf("unexpected role %q", c.Role)
	}
	place := 0
	id := func(name string) string {
		place++
		return fmt.Sprintf("%s %d.%d", name, r.turns, place)
	}
	for _, p := range c.Parts {
		switch {
		case p.Call != nil && speaker == assistantText:
			r.parts = append(r.parts, part{kind: toolCall, id: id(p.Call.Name), text: string(p.Call.Args)})
		case p.Response != nil && speaker == userText && isObject(p.Response.Fields):
			var told struct{ Output, Error string }
			_ = json.Unmarshal(p.Response.Fields, &told) // any other object is shown whole
			text := cmp.Or(told.Error, told.Output, string(p.Response.Fields))
			r.parts = append(r.parts, part{kind: toolResult, id: id(p.Response.Name), text: text})
		case p.Text != "" || p.Data != nil:
			r.parts = append(r.parts, part{kind: speaker, text: p.Text})
		default:
			return errors.New("a part must hold text, data, the model's functionCall or the user's functionResponse")
		}
	}
	return nil
}

// checkSignatures requires one on the first call of each reply since the user's last text.
func checkSignatures(contents []geminiContent) error {
	for i, c := range slices.Backward(contents) {
		if c.Role != "model" && slices.ContainsFunc(c.Parts, func(p geminiPart) bool { return p.Text != "" }) {
			break
		}
		first := slices.IndexFunc(c.Parts, func(p geminiPart) bool { return p.Call != nil })
		if first >= 0 && c.Parts[first].Signature == "" {
			return fmt.Errorf("contents[%d]: a function call is missing its thought signature", i)
		}
	}
	return nil
}
