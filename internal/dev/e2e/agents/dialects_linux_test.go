package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// An object is decoded JSON whose missing parts read as empty.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

func (o object) list(key string) (list []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		child, _ := item.(map[string]any)
		list = append(list, child)
	}
	return list
}

// textsIn returns every string at any depth.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case object:
		return textsIn(map[string]any(value))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, textsIn(value[key])...)
		}
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// events writes server-sent events, each named by its type if it has one.
func events(w io.Writer, all ...args) {
	for _, event := range all {
		if name, named := event["type"]; named {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// messages is Anthropic's Messages API.
type messages struct{ tool string }

func (messages) isTurn(request object) bool { return len(request.list("tools")) > 0 }

func (messages) latest(request object) (r result) {
	for _, message := range request.list("messages") {
		for _, block := range message.list("content") {
			if block.text("type") == "tool_result" {
				r = result{text: block.text("content")}
				for _, part := range block.list("content") {
					if r.text += part.text("text"); part.text("type") == "image" {
						r.images = append(r.images, part.child("source").text("data"))
					}
				}
			}
		}
	}
	return r
}

func (d messages) call(w io.Writer, id string, arguments args) {
	d.answer(w, "tool_use", args{"type": "tool_use", "id": id, "name": d.tool, "input": args{}}, args{"type": "input_json_delta", "partial_json": encode(arguments)})
}

func (d messages) say(w io.Writer, text string) {
	d.answer(w, "end_turn", args{"type": "text", "text": ""}, args{"type": "text_delta", "text": text})
}

func (messages) answer(w io.Writer, stopReason string, block, delta args) {
	usage := args{"input_tokens": 1, "output_tokens": 1}
	events(w,
		args{"type": "message_start", "message": args{"id": fmt.Sprint("msg_", block["id"]), "type": "message", "role": "assistant", "model": "script", "content": []any{}, "usage": usage}},
		args{"type": "content_block_start", "index": 0, "content_block": block},
		args{"type": "content_block_delta", "index": 0, "delta": delta},
		args{"type": "content_block_stop", "index": 0},
		args{"type": "message_delta", "delta": args{"stop_reason": stopReason}, "usage": usage},
		args{"type": "message_stop"})
}

// responses is OpenAI's Responses API.
type responses struct {
	fromScript bool // the model calls the tool from JavaScript, as the instructions advise
}

func (responses) isTurn(object) bool { return true }

func (responses) latest(request object) (r result) {
	for _, item := range request.list("input") {
		if strings.HasSuffix(item.text("type"), "_call_output") {
			r = result{text: item.text("output")}
			for _, part := range item.list("output") {
				r.text += part.text("text")
				if _, data, isImage := strings.Cut(part.text("image_url"), ";base64,"); isImage {
					r.images = append(r.images, data)
				}
			}
		}
	}
	return r
}

func (d responses) call(w io.Writer, id string, arguments args) {
	if !d.fromScript {
		d.answer(w, args{"type": "function_call", "call_id": id, "namespace": "mcp__amkernel", "name": "python_exec", "arguments": encode(arguments)})
		return
	}
	d.answer(w, args{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": fmt.Sprintf(`
		const result = await tools.mcp__amkernel__python_exec(%s);
		for (const block of result.content) block.type === "image" ? image(block) : text(block.text);`, encode(arguments))})
}

// search looks the tool up, as the model must before it knows more than the first line of the instructions.
func (d responses) search(w io.Writer) {
	if d.fromScript {
		d.answer(w, args{"type": "custom_tool_call", "call_id": "search", "name": "exec",
			"input": `for (const tool of ALL_TOOLS) if (tool.name.includes("python")) text(tool.description);`})
		return
	}
	d.answer(w, args{"type": "tool_search_call", "call_id": "search", "execution": "client", "arguments": args{"query": "python"}})
}

func (d responses) say(w io.Writer, text string) {
	d.answer(w, args{"type": "message", "role": "assistant", "content": []args{{"type": "output_text", "text": text}}})
}

func (responses) answer(w io.Writer, item args) {
	events(w,
		args{"type": "response.created", "response": args{"id": "response"}},
		args{"type": "response.output_item.done", "item": item},
		args{"type": "response.completed", "response": args{"id": "response"}})
}

// generateContent is Google's Gemini API.
type generateContent struct{}

func (generateContent) isTurn(request object) bool { return len(request.list("tools")) > 0 }

func (generateContent) latest(request object) (r result) {
	contents := request.list("contents")
	for _, part := range contents[len(contents)-1].list("parts") {
		response := part.child("functionResponse")
		r.text += strings.Join(textsIn(response["response"]), "\n")
		for _, media := range append(response.list("parts"), part) {
			if data := media.child("inlineData").text("data"); data != "" {
				r.images = append(r.images, data)
			}
		}
	}
	return r
}

func (d generateContent) call(w io.Writer, id string, arguments args) {
	d.answer(w, args{"functionCall": args{"id": id, "name": "mcp_amkernel_python_exec", "args": arguments}})
}

func (d generateContent) say(w io.Writer, text string) { d.answer(w, args{"text": text}) }

func (generateContent) answer(w io.Writer, part args) {
	events(w, args{"candidates": []args{{"content": args{"role": "model", "parts": []args{part}}, "finishReason": "STOP"}}})
}
