openapi: 3.1.0
info:
  title: hame
  version: "1"
  description: >-
    Sessions of an AI agent. A command returns once it is in the session's log, and
    the run goes on without its caller. Responses may gain fields, and streams event types.
security: [{token: []}]
paths:
  /healthz:
    get:
      operationId: health
      summary: Say whether the server takes work
      security: []
      responses:
        "200":
          description: It does.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/openapi.json:
    get:
      operationId: getDocument
      summary: Read this document
      responses:
        "200":
          description: The document.
          content: {application/json: {schema: {$ref: "#/components/schemas/Document"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/server:
    get:
      operationId: getServer
      summary: Read what the server permits
      responses:
        "200":
          description: Its policy.
          content: {application/json: {schema: {$ref: "#/components/schemas/Server"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/events:
    get:
      operationId: watchMany
      summary: Stream several sessions at once
      parameters:
        - name: session
          in: query
          required: true
          description: A name and the seq to start after, as NAME:SEQ.
          schema: {type: array, minItems: 1, maxItems: 250, items: {type: string, pattern: "^[^:]*:[0-9]{1,15}$"}}
      responses:
        "200":
          description: >-
            Each event holds a session's name, and an Event as event, a Delta as delta, or a Problem as problem, which
            is that session's last. A delta with so_far holds what was written before the stream began.
          content:
            text/event-stream: {}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/activity:
    get:
      operationId: getActivity
      summary: List who needs you, who works and who is done, as hame ps does
      responses:
        "200":
          description: Each session in the roots is in one of the two lists.
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions:
    get:
      operationId: listSessions
      summary: List the sessions in the server's roots
      responses:
        "200":
          description: The latest first, without subagents.
          content: {application/json: {schema: {$ref: "#/components/schemas/Summaries"}}}
        4XX: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createSession
      summary: Create a session, and with a message start its first run
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Create"}}}}
      responses:
        "201":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
          links:
            getSession: {operationId: getSession, parameters: {id: "$response.body#/session"}}
            send: {operationId: send, parameters: {id: "$response.body#/session"}}
            cancel: {operationId: cancel, parameters: {id: "$response.body#/session"}}
            fork: {operationId: fork, parameters: {id: "$response.body#/session"}}
            rewind: {operationId: rewind, parameters: {id: "$response.body#/session"}}
            listSteps: {operationId: listSteps, parameters: {id: "$response.body#/session"}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getSession
      summary: Read how a session stands
      responses:
        "200":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/events:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: watch
      summary: Stream a session's events
      parameters:
        - {name: after, in: query, description: Start after this seq., schema: {$ref: "#/components/schemas/Seq"}}
        - {name: Last-Event-ID, in: header, description: The same; it wins over after., schema: {$ref: "#/components/schemas/Seq"}}
        - {name: follow, in: query, description: False ends the stream at the last stored event., schema: {type: boolean, default: true}}
      responses:
        "200":
          description: >-
            Each unnamed event holds an Event, and has its seq as id. Those named delta hold a
            live Delta and are never sent again. One named error holds a Problem, and is the last.
          content:
            text/event-stream: {}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/steps:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listSteps
      summary: Read the timeline
      responses:
        "200":
          description: Every step in brief.
          content: {application/json: {schema: {$ref: "#/components/schemas/Steps"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/steps/{step}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getContext
      summary: Read what the model saw at a step
      parameters:
        - {name: step, in: path, required: true, description: From 1; 0 is the last., schema: {$ref: "#/components/schemas/Seq"}}
      responses:
        "200":
          description: The step, with its manifest.
          content: {application/json: {schema: {$ref: "#/components/schemas/Context"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/subagents:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listSubagents
      summary: List all the sessions below one
      responses:
        "200":
          description: Each follows its parent.
          content: {application/json: {schema: {$ref: "#/components/schemas/Summaries"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/why:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: why
      summary: Explain why the run stopped, why a call ran or not, or what became of a text
      parameters:
        - {name: call, in: query, description: The id of a call., schema: {type: string}}
        - {name: about, in: query, description: A text that was in the context., schema: {type: string}}
      responses:
        "200":
          description: The explanation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Why"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/overview:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getOverview
      summary: Read the total, the timeline, the compactions and the subagents
      parameters:
        - {name: after, in: query, description: "The seq of an earlier overview. If the log ends there still, the answer is null.", schema: {$ref: "#/components/schemas/Seq"}}
      responses:
        "200":
          description: All that the inspector draws, apart from items.
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/items:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listItems
      summary: Find texts, with when they entered and left the context
      parameters:
        - {name: find, in: query, description: "The items that hold this text, in any case.", schema: {type: string}}
        - {name: at, in: query, description: "Instead, those in the context after this event, such as a step's seq.", schema: {$ref: "#/components/schemas/Seq"}}
        - {name: left, in: query, description: "Instead, those that this event took out.", schema: {$ref: "#/components/schemas/Seq"}}
      responses:
        "200":
          description: Each has the line that was found, or its start.
          content: {application/json: {schema: {$ref: "#/components/schemas/Items"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/items/{item}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getItem
      summary: Read a text whole
      parameters:
        - {name: item, in: path, required: true, description: The item's id., schema: {type: string, minLength: 1}}
      responses:
        "200":
          description: The item.
          content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/changes:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listChanges
      summary: Read what the agent changed in the files, less what was rewound
      responses:
        "200":
          description: By path. A file that someone else changed in between comes in several parts.
          content: {application/json: {schema: {$ref: "#/components/schemas/FileDiffs"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/messages:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: send
      summary: Send a prompt, steer the run, or queue a follow-up
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "202":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/withdraw:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: withdraw
      summary: Take back a message that waits in the queue
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Withdraw"}}}}
      responses:
        "200":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/answers:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: answer
      summary: Approve, refuse or answer; the last answer resumes the run
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}}
      responses:
        "202":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/resume:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: resume
      summary: Go on with a run that stopped short of done
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "202":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: cancel
      summary: Stop a run that works or waits
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "200":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/fork:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: fork
      summary: Go on from a session, or from before one of its steps, in a new one
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Fork"}}}}
      responses:
        "201":
          description: How the new session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/rewind:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: rewind
      summary: Put files and conversation back to before the last prompt, or a step
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rewind"}}}}
      responses:
        "200":
          description: What was done, or would be.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/attempts:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: listAttempts
      summary: List the attempts at a session's first task
      responses:
        "200":
          description: Empty if it made none.
          content: {application/json: {schema: {$ref: "#/components/schemas/Attempts"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/worktree:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getWorktree
      summary: Read what the copy of a session or an attempt would bring home
      responses:
        "200":
          description: The copy. Without one, the answer is unusable.
          content: {application/json: {schema: {$ref: "#/components/schemas/Worktree"}}}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/apply:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: apply
      summary: Merge a copy's changes into the project, commit them on a branch, or take that back
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Apply"}}}}
      responses:
        "200":
          description: What was done, or would be.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/resolve:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: resolve
      summary: Merge the project's changes into the copy, and have the agent resolve any conflicts
      parameters:
        - {$ref: "#/components/parameters/key"}
      responses:
        "202":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "429": {$ref: "#/components/responses/Later"}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/discard:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: discard
      summary: Delete a copy, with whatever was not applied
      parameters:
        - {$ref: "#/components/parameters/key"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Discard"}}}}
      responses:
        "200":
          description: How the session stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        "503": {$ref: "#/components/responses/Later"}
        4XX: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, description: The session's name., schema: {type: string, minLength: 1}}
    key:
      name: Idempotency-Key
      in: header
      description: A repeat with this key does nothing. Another request with it, to the same session, fails with key_reused.
      schema: {type: string, maxLength: 255}
  responses:
    Problem:
      description: The request was refused.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Later:
      description: The server is full, or shutting down. Nothing was done.
      headers: {Retry-After: {required: true, description: Seconds., schema: {type: integer}}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}
  schemas:
    Name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"}
    Seq: {type: integer, minimum: 0, maximum: 9007199254740991}
    Count: {type: integer, minimum: 1, maximum: 2000000000}
    Texts: {type: array, maxItems: 200, items: {type: string, maxLength: 4096}}
    Create:
      type: object
      description: Each option can only narrow the server's own.
      additionalProperties: false
      properties:
        name: {$ref: "#/components/schemas/Name"}
        dir: {type: string, maxLength: 4096, description: "Absolute, or relative to the server's dir."}
        message: {$ref: "#/components/schemas/Message"}
        model: {type: string, maxLength: 200, description: "PROVIDER/ID, and never local/."}
        effort: {enum: [none, minimal, low, medium, high, xhigh, max]}
        mode: {enum: [plan, ask, auto, full]}
        ask: {$ref: "#/components/schemas/Texts"}
        deny: {$ref: "#/components/schemas/Texts"}
        tools: {$ref: "#/components/schemas/Texts"}
        max_steps: {$ref: "#/components/schemas/Count"}
        max_tokens: {$ref: "#/components/schemas/Count"}
        max_cost: {type: number, exclusiveMinimum: 0, maximum: 1000000000}
        max_seconds: {type: number, minimum: 0.001, maximum: 1000000000}
        worktree: {type: boolean, description: Works in a copy of the project.}
        verify: {type: string, maxLength: 4096, description: A command that must pass before a run is done. Only where the server has checks.}
        attempts: {type: integer, minimum: 1, maximum: 20, description: "Tries the first task so often, and applies the first that passes the check."}
        attempt_models: {type: array, maxItems: 20, items: {type: string, maxLength: 200}, description: The attempts take turns among these. The first is the session's model.}
        compare: {type: boolean, description: "Lets all attempts finish, and applies none."}
    Message:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string}
        as: {enum: [prompt, steer, follow_up], default: prompt}
        schema: {type: object, description: A JSON Schema that the answer must fit.}
        pasted:
          type: array
          maxItems: 1000
          description: The byte ranges of text that were pasted. A command or an @file in them has no effect.
          items: {type: array, minItems: 2, maxItems: 2, items: {$ref: "#/components/schemas/Seq"}}
        accept:
          type: object
          description: Accepts the session's plan, and leaves plan mode. It fails with changed unless that is still the latest plan.
          additionalProperties: false
          required: [plan, mode]
          properties: {plan: {$ref: "#/components/schemas/Seq"}, mode: {enum: [ask, auto]}}
        attachments:
          type: array
          maxItems: 20
          items:
            type: object
            additionalProperties: false
            required: [name, data]
            properties:
              name: {type: string, maxLength: 255}
              data:
                type: string
                description: Text, an image or a PDF, in Base64.
                pattern: "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
    Answer:
      type: object
      additionalProperties: false
      required: [id, allow]
      properties:
        id: {type: string, description: That of a pending question.}
        allow: {type: boolean, description: "Approves; for a question, says that text is its answer."}
        always: {type: boolean, description: "Saves the question's rules, if the server permits it."}
        text: {type: string, description: "The answer, or the reason for a refusal."}
    Withdraw:
      type: object
      additionalProperties: false
      required: [seq]
      properties:
        seq: {$ref: "#/components/schemas/Seq"}
    Fork:
      type: object
      additionalProperties: false
      properties:
        name: {$ref: "#/components/schemas/Name"}
        step: {$ref: "#/components/schemas/Count"}
        worktree: {type: boolean, description: Gives it a copy of the files as they were then.}
        model: {type: string, maxLength: 200, description: As in Create.}
        start: {type: boolean, description: Goes on with the run at once.}
        prompt: {type: string, description: Starts a run with this message instead.}
    Apply:
      type: object
      additionalProperties: false
      properties:
        dry_run: {type: boolean, description: A branch has none.}
        plan: {type: string, maxLength: 100, description: "That of a dry run's report. If it would now do anything else, it fails with changed."}
        branch: {type: boolean, description: "Commits on a branch, and changes no file."}
        branch_name: {type: string, maxLength: 200}
        undo: {type: boolean, description: Takes the last apply back.}
    Discard:
      type: object
      additionalProperties: false
      properties:
        plan: {type: string, maxLength: 100, description: "The worktree's. If that holds anything else by now, it fails with changed."}
    Rewind:
      type: object
      additionalProperties: false
      properties:
        step: {$ref: "#/components/schemas/Count"}
        message: {$ref: "#/components/schemas/Count", description: "Goes back to before a message, by the seq of its admitted event."}
        path: {type: string, maxLength: 4096, description: "Only this file of the workspace; with no other point, to before the session."}
        plan: {type: string, maxLength: 100, description: "The id of a dry run's plan. If the rewind would now do anything else, it fails with changed."}
        undo: {type: boolean, description: Takes back the last rewind.}
        files: {type: boolean, description: Only the files.}
        conversation: {type: boolean, description: Only the conversation.}
        dry_run: {type: boolean}
    Problem:
      type: object
      required: [code, error]
      properties:
        code:
          enum: [invalid, token, forbidden, host, origin, not_found, method, unusable, key_reused, changed, conflict, exists, busy,
            not_pending, not_queued, running, too_large, full, draining, internal]
        error: {type: string}
        plan: {$ref: "#/components/schemas/Plan", description: The fresh plan of a rewind that failed with changed.}
        report: {$ref: "#/components/schemas/Report", description: That of an apply that failed with conflict or changed.}
    Health: {type: object, required: [status], properties: {status: {const: ok}}}
    Document: {type: object, required: [openapi, paths], properties: {openapi: {type: string}}}
    Server:
      type: object
      required: [version, roots, dir, model, modes, always, worktrees, verify, checks]
      properties:
        version: {type: string}
        roots: {type: array, items: {type: string}}
        dir: {type: string}
        model: {type: string, description: Empty if the settings choose it.}
        modes: {type: array, items: {type: string}, description: A project's settings may permit fewer.}
        always: {type: boolean}
        worktrees: {type: boolean, description: "False for a fleet, which has no copies to read or apply, no compare, and only plain forks."}
        verify: {type: string, description: The server's own check.}
        checks: {type: boolean, description: A client may name the check. A project's settings may still forbid it.}
    Status: {enum: [idle, running, done, failed, limit, paused, halted, cancelled, interrupted]}
    Cost: {type: [number, "null"], description: US dollars; null where a price is unknown.}
    Usage:
      type: object
      required: [input, cache_read, cache_write, output]
      properties: {input: {type: integer}, cache_read: {type: integer}, cache_write: {type: integer}, output: {type: integer}}
    Total:
      type: object
      description: What a session has spent in all its runs, with its subagents.
      required: [steps, requests, usage, cost_usd, priced_usd]
      properties:
        steps: {type: integer}
        requests: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
        cost_usd: {$ref: "#/components/schemas/Cost"}
        priced_usd: {type: number, description: The cost of the requests whose price is known.}
        estimated: {type: boolean}
        split: {type: object, additionalProperties: {type: object}, description: "The same fields for each of steps, summaries, monitor, subagents and other."}
    Summaries:
      type: array
      items:
        type: object
        required: [session, status, title, steps, cost_usd, seq, created, updated]
        properties:
          session: {type: string}
          status: {$ref: "#/components/schemas/Status"}
          title: {type: string}
          model: {type: string}
          dir: {type: string}
          workspace: {type: string}
          original: {type: string, description: "The project, if the workspace is a copy of it."}
          parent: {type: string}
          call: {type: string}
          fork_of: {type: string}
          steps: {type: integer}
          cost_usd: {$ref: "#/components/schemas/Cost"}
          estimated: {type: boolean, description: The cost rests on a related model or on uncounted tokens.}
          seq: {$ref: "#/components/schemas/Seq"}
          created: {type: string, format: date-time}
          updated: {type: string, format: date-time}
    Activity:
      type: object
      required: [current, earlier]
      properties:
        earlier: {$ref: "#/components/schemas/Summaries"}
        current:
          allOf: [{$ref: "#/components/schemas/Summaries"}]
          type: array
          items:
            type: object
            required: [group, doing, pending, changes]
            properties:
              group: {enum: [needs_you, working, done]}
              doing: {type: string, description: "Its question, its latest call, or how it ended."}
              pending: {type: array, items: {$ref: "#/components/schemas/Question"}}
              changes: {type: integer, description: "The files that it changed; in a copy, those not applied. 0 in a fleet."}
              choices: {type: integer, description: "The attempts that have work, for as long as none has been applied."}
              background: {type: boolean}
              open: {type: boolean}
              ports:
                type: array
                description: Its servers. Each is at the outside port, on the loopback of the server's machine.
                items: {type: object, properties: {inside: {type: integer}, outside: {type: integer}}}
    Attempts:
      type: array
      items:
        type: object
        required: [number, session, model, status, steps, cost_usd, changes, applied]
        properties:
          number: {type: integer}
          session: {type: string}
          model: {type: string}
          status: {$ref: "#/components/schemas/Status", description: "done only if it passed the check, and idle if it never began."}
          reason: {type: string}
          steps: {type: integer}
          cost_usd: {$ref: "#/components/schemas/Cost"}
          changes: {type: integer}
          tests: {type: array, items: {type: string}, description: The changed files that the check may rest on.}
          applied: {type: boolean, description: The run applied it as the winner.}
    Worktree:
      type: object
      required: [dir, into, changes, unapplied, plan]
      properties:
        dir: {type: string}
        into: {type: string, description: The folder that an apply changes.}
        changes: {$ref: "#/components/schemas/FileDiffs"}
        unapplied: {type: integer, description: "The files, or else the commits' refs, that are nowhere else."}
        applied: {type: string, format: date-time, description: The last apply that can be taken back.}
        branch: {type: string, description: The default name of a branch. Left out where there is no repository.}
        plan: {type: string}
    Report:
      type: object
      required: [session, into, applied, changes, conflicts]
      properties:
        session: {type: string}
        into: {type: string}
        branch: {type: string}
        plan: {type: string}
        applied: {type: boolean}
        changes: {$ref: "#/components/schemas/FileDiffs"}
        conflicts: {$ref: "#/components/schemas/Paths"}
        left: {$ref: "#/components/schemas/Paths", description: Ignored files that both sides wrote. The project's stay.}
        installed: {type: array, items: {type: string}, description: Folders of packages that the project must install itself.}
        refs: {type: array, items: {type: string}, description: They keep the agent's commits.}
    Session:
      type: object
      description: The result of the latest run, as hame run prints it, and the session's place.
      required: [session, status, reason, text, steps, usage, cost_usd, denied, pending, seq, queued]
      properties:
        session: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        cause: {type: string, description: "Why the run stopped short of done: question, stop, steps, tokens, cost, time, loop, attempts, output, refusal, schema, error or cancel."}
        reason: {type: string}
        text: {type: string}
        account: {type: string}
        total: {$ref: "#/components/schemas/Total"}
        steps: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
        cost_usd: {$ref: "#/components/schemas/Cost"}
        estimated: {type: boolean, description: The cost rests on a related model or on uncounted tokens.}
        denied:
          type: array
          items: {type: object, required: [tool, args, reason], properties: {tool: {type: string}, args: {}, reason: {type: string}}}
        pending: {type: array, items: {$ref: "#/components/schemas/Question"}}
        dir: {type: string}
        workspace: {type: string}
        parent: {type: string}
        call: {type: string}
        model: {type: string}
        seq: {$ref: "#/components/schemas/Seq"}
        mode: {type: string}
        plan: {$ref: "#/components/schemas/Seq", description: "In plan mode, the reply that a message may accept."}
        queued: {type: integer, description: The messages that wait to be read.}
        queue:
          type: array
          description: Those messages, each with the start of its text.
          items:
            type: object
            required: [seq, as, text]
            properties: {seq: {$ref: "#/components/schemas/Seq"}, as: {enum: [prompt, steer, follow_up]}, text: {type: string}}
        workflow: {type: string, description: The workflow that the session belongs to.}
        original: {type: string, description: "The project, if the workspace is a copy of it."}
        verify: {type: string}
        attempts: {$ref: "#/components/schemas/Attempts", description: Only in the result of the run that made them.}
        attempt: {type: integer, description: Its number among its parent's attempts.}
        alone: {type: boolean, description: "It is an attempt whose parent is at rest, so it takes commands."}
        missed: {type: array, items: {type: string}, description: "In the answer to a fork, what is not as it was then."}
    Question:
      type: object
      description: An approval to give or, with question, a question to answer.
      required: [id, tool, args]
      properties:
        id: {type: string}
        tool: {type: string}
        args: {}
        reason: {type: string}
        rule: {type: string}
        source: {type: string}
        save: {type: array, items: {type: string}}
        outside: {type: boolean}
        preview: {type: string, description: The diff that the call would make.}
        question: {type: string}
        choices: {type: array, items: {type: string}}
        subagent: {type: string}
    Event:
      type: object
      required: [seq, time, type, origin, data]
      properties: {seq: {$ref: "#/components/schemas/Seq"}, time: {type: string, format: date-time}, type: {type: string}, origin: {type: string}, data: {}}
    Delta:
      type: object
      properties: {text: {type: string}, reasoning: {type: string}, calling: {type: string}, written: {type: integer}, call: {type: string}, output: {type: string}}
    Steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
    Step:
      type: object
      required: [step, time, seq, model, sources, usage, cost_usd]
      properties:
        step: {type: integer}
        time: {type: string, format: date-time}
        workflow: {type: boolean, description: "A step of a workflow, which has no model, sources or context."}
        seq: {$ref: "#/components/schemas/Seq"}
        model: {type: string}
        window: {type: integer}
        sources: {type: object, additionalProperties: {type: integer}, description: Estimated tokens by source.}
        usage: {oneOf: [{$ref: "#/components/schemas/Usage"}, {type: "null"}]}
        cost_usd: {$ref: "#/components/schemas/Cost"}
        window_estimated: {type: boolean}
        estimated: {type: boolean, description: The cost rests on a related model or on uncounted tokens.}
        took: {type: integer, description: Nanoseconds.}
        compacted: {type: boolean}
        discarded: {type: boolean, description: A rewind has taken the step back.}
        inherited: {type: boolean, description: A fork has the step from its source.}
        reply_item: {type: string}
        cache_breaks: {type: array, items: {type: string}}
        text: {type: string}
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
    Call:
      type: object
      required: [id, tool]
      properties:
        id: {type: string}
        tool: {type: string}
        args: {description: Left out in an Overview only.}
        subject: {type: string, description: The start of the main argument.}
        inner: {type: boolean, description: "A script, a tool or a hook made the call."}
        args_item: {type: string}
        result_item: {type: string}
        decisions:
          type: array
          items: {type: object, properties: {verdict: {type: string}, reason: {type: string}, rule: {type: string}, source: {type: string}}}
        outcome: {type: string}
        result: {type: string}
        subagent: {type: string}
    Context:
      allOf: [{$ref: "#/components/schemas/Step"}]
      type: object
      required: [session, manifest, added, changed, removed, shared_tokens]
      properties:
        session: {type: string}
        hash: {type: string}
        bytes: {type: integer}
        manifest: {$ref: "#/components/schemas/Entries"}
        added: {$ref: "#/components/schemas/Entries"}
        changed: {$ref: "#/components/schemas/Entries"}
        removed: {$ref: "#/components/schemas/Entries"}
        rewound: {type: array, items: {type: integer}, description: The earlier steps that a rewind kept from this one.}
        shared_tokens: {type: integer}
        broke_at: {$ref: "#/components/schemas/Entry"}
    Entries: {type: [array, "null"], items: {$ref: "#/components/schemas/Entry"}}
    Entry:
      type: object
      required: [tokens, fate]
      properties:
        seq: {$ref: "#/components/schemas/Seq"}
        step: {type: integer}
        source: {type: string}
        origin: {type: string}
        topic: {type: string}
        tokens: {type: integer}
        fate: {enum: [kept, clipped, masked, summarised, dropped]}
        rule: {type: string}
        items: {type: integer}
        preview: {type: string}
    Overview:
      type: [object, "null"]
      required: [session, seq, title, status, why, total, steps, exits, subagents]
      properties:
        session: {type: string}
        title: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        parent: {type: string}
        fork_of: {type: string}
        seq: {$ref: "#/components/schemas/Seq"}
        why: {type: string}
        total: {$ref: "#/components/schemas/Total"}
        inherited: {$ref: "#/components/schemas/Total"}
        steps: {$ref: "#/components/schemas/Steps"}
        exits:
          type: array
          description: The compactions and rewinds. A rewind has to, and a summary names its item.
          items: {type: object, required: [seq, step, fate, rule, items, tokens]}
        subagents: {type: array, items: {type: object, required: [session, parent, call, title, status, steps]}}
    Items: {type: array, items: {$ref: "#/components/schemas/Item"}}
    Item:
      type: object
      required: [id, source, tokens, pieces]
      properties:
        id: {type: string}
        source: {type: string}
        origin: {type: string}
        topic: {type: string}
        about: {type: string, description: The main argument of the call behind a result.}
        step: {type: integer, description: The step that made it.}
        tokens: {type: integer}
        fate: {enum: [clipped, masked]}
        rule: {type: string}
        replaces: {type: string, description: The item that this one is a shorter form of.}
        stays:
          type: array
          description: Its times in the context, by event (since, until) and by step (came, left), with the fate and rule by which it left.
          items: {type: object, required: [since, came]}
        pieces:
          type: array
          items: {type: object, required: [text], properties: {label: {type: string}, call: {type: string}, text: {type: string}, line: {type: integer}}}
    Why:
      type: object
      required: [session, lines]
      properties:
        session: {type: string}
        lines: {type: array, items: {type: string}}
        status: {$ref: "#/components/schemas/Status"}
        reason: {type: string}
        step: {type: integer}
        call: {$ref: "#/components/schemas/Call"}
        total: {$ref: "#/components/schemas/Total"}
        fate: {type: string}
        rule: {type: string}
    Plan:
      type: object
      required: [session, point, to, files, conversation, changes, kept]
      properties:
        id: {type: string}
        session: {type: string}
        point: {type: string}
        to: {$ref: "#/components/schemas/Seq"}
        files: {type: boolean}
        conversation: {type: boolean}
        changes: {$ref: "#/components/schemas/Paths"}
        kept: {$ref: "#/components/schemas/Paths"}
        gaps: {type: array, items: {type: string}, description: Where changes were not recorded.}
        messages:
          type: array
          description: What the user said, or queued, that the rewind takes away.
          items:
            type: object
            required: [text]
            properties: {text: {type: string}, attachments: {type: array, items: {type: object}}, pasted: {type: array}, queued: {type: boolean}}
    FileDiffs:
      type: array
      items:
        type: object
        required: [path, status]
        properties:
          path: {type: string}
          status: {type: string, description: "added, deleted, modified, or why there is no diff."}
          diff: {type: string}
          ignored: {type: boolean, description: git ignores it.}
          merged: {type: boolean, description: Both sides had changed it.}
    Paths:
      type: [array, "null"]
      items: {type: object, required: [path], properties: {path: {type: string}, action: {type: string}, reason: {type: string}}}
