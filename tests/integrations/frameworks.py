"""Each framework's real agent loop, with a scripted model, behind one interface.

A script is a list of turns, and a turn is a list of (tool, arguments). Calls get the
ids c0, c1, … in order. Every resume builds its agent anew from saved state, as another
process would.
"""

import itertools
import json

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from pydantic_ai import messages as pydantic_messages
from pydantic_ai.models.function import FunctionModel

from tests.integrations.support import adapter

agents.set_tracing_disabled(True)


def numbered(script):
    ids = (f"c{n}" for n in itertools.count())
    return [[(next(ids), *call) for call in turn] for turn in script]


def agents_model(script):
    turns = [
        [function_call(name, given, call_id=id_) for id_, name, given in turn]
        for turn in numbered(script)
    ]
    return ScriptedModel([*turns, *[[assistant_message("Done.")]] * 3])


def pydantic_model(script, observe=lambda messages, info: None):
    turns = iter(numbered(script))

    def reply(messages, info):
        observe(messages, info)
        calls = [
            pydantic_messages.ToolCallPart(name, given, id_)
            for id_, name, given in next(turns, [])
        ]
        return pydantic_messages.ModelResponse(
            calls or [pydantic_messages.TextPart("Done.")]
        )

    return FunctionModel(reply)


class _ChatModel(GenericFakeChatModel):
    def bind_tools(self, tools):
        return self


def langchain_model(script):
    turns = [
        AIMessage("", tool_calls=[{"id": i, "name": n, "args": a} for i, n, a in turn])
        for turn in numbered(script)
    ]
    endings = (AIMessage("Done.") for _ in itertools.count())
    return _ChatModel(messages=itertools.chain(turns, endings))


class Run:
    """`clients` maps a prefix to tools. `paused` names the tools that wait."""

    def __init__(self, clients, script, conversation="talk"):
        self.clients = clients if isinstance(clients, dict) else {"": clients}
        self.conversation = conversation
        self.paused = []
        self.shown = {}  # schemas by tool name
        self.texts = {}  # what the model read, by call id
        self.model = self.scripted(script)

    def natives(self, module, function):
        return [
            getattr(adapter(tools, module), function)(tools, prefix=prefix)
            for prefix, tools in self.clients.items()
        ]

    def result(self, number):
        return json.loads(self.texts[f"c{number}"])

    def outcome(self, number):
        result = self.result(number)
        if result["ok"]:
            return "replayed" if result.get("replayed") else "ok"
        return result["error"]["code"]

    async def answer(self, yes):
        """Answer every call that has paused."""
        await self.resume(self.saved, yes)


class OpenAIAgents(Run):
    name = "openai-agents"
    scripted = staticmethod(agents_model)

    def agent(self):
        tools = itertools.chain(*self.natives("openai_agents", "as_tools"))
        return agents.Agent("Support", model=self.model, tools=list(tools))

    async def start(self):
        self.note(await agents.Runner.run(self.agent(), "Help."))

    async def resume(self, saved, yes, **options):
        agent = self.agent()
        state = await agents.RunState.from_string(agent, saved)
        for item in state.get_interruptions():
            (state.approve if yes else state.reject)(item, **options)
        self.note(await agents.Runner.run(agent, state))

    def requests(self):
        approval_for = adapter(self.clients[""], "openai_agents").approval_for
        return [approval_for(self.clients[""], item) for item in self.interruptions]

    def note(self, result):
        self.interruptions = result.interruptions
        self.paused = [item.name for item in result.interruptions]
        self.saved = result.to_state().to_string() if self.paused else None
        seen = self.model.last_call
        self.shown = {tool.name: tool.params_json_schema for tool in seen.tools}
        for item in seen.input:
            if item.get("type") == "function_call_output":
                self.texts[item["call_id"]] = item["output"]


class PydanticAI(Run):
    name = "pydantic-ai"

    def scripted(self, script):
        return pydantic_model(script, self.observe)

    def observe(self, messages, info):
        self.shown = {t.name: t.parameters_json_schema for t in info.function_tools}
        for part in messages[-1].parts:
            if isinstance(part, pydantic_messages.ToolReturnPart):
                self.texts[part.tool_call_id] = part.content

    async def start(self):
        await self.go("Help.", conversation_id=self.conversation)

    async def resume(self, saved, yes):
        history, ids = saved
        await self.go(
            message_history=pydantic_ai.ModelMessagesTypeAdapter.validate_json(history),
            deferred_tool_results=pydantic_ai.DeferredToolResults(
                approvals=dict.fromkeys(ids, yes)
            ),
        )

    def requests(self):
        return list(self.last.output.metadata.values())

    async def go(self, *prompt, **options):
        agent = pydantic_ai.Agent(
            self.model,
            toolsets=self.natives("pydantic_ai", "as_toolset"),
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )
        self.last = result = await agent.run(*prompt, **options)
        calls = getattr(result.output, "approvals", [])
        self.paused = [call.tool_name for call in calls]
        self.saved = result.all_messages_json(), [call.tool_call_id for call in calls]


class LangGraph(Run):
    name = "langgraph"
    scripted = staticmethod(langchain_model)

    def __init__(self, *arguments, others=(), blocking=False, nested=False, **options):
        super().__init__(*arguments, **options)
        self.others, self.blocking, self.nested = list(others), blocking, nested
        self.checkpointer = InMemorySaver()

    async def start(self):
        await self.go({"messages": [("user", "Help.")]})

    async def resume(self, saved, yes):
        await self.go(Command(resume={pause.id: yes for pause in saved}))

    def requests(self):
        return [pause.value for pause in self.saved]

    async def go(self, request, **settings):
        tools = [*self.others, *itertools.chain(*self.natives("langchain", "as_tools"))]
        definitions = [convert_to_openai_tool(tool)["function"] for tool in tools]
        self.shown = {each["name"]: each["parameters"] for each in definitions}
        graph = StateGraph(MessagesState)
        graph.add_node("model", lambda _: {"messages": self.model.invoke("Go on.")})
        # A handler for every error must not swallow the pause.
        graph.add_node("tools", ToolNode(tools, handle_tool_errors=True))
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", tools_condition)
        if self.nested:
            graph = StateGraph(MessagesState).add_node("inner", graph.compile())
            graph.add_edge(START, "inner")
        agent = graph.compile(self.checkpointer)
        config = {"configurable": {"thread_id": self.conversation, **settings}}
        if self.blocking:
            state = agent.invoke(request, config)
        else:
            state = await agent.ainvoke(request, config)
        self.saved = state.get("__interrupt__", [])
        self.paused = [pause.value["tool"] for pause in self.saved]
        self.replies = [m for m in state["messages"] if isinstance(m, ToolMessage)]
        self.texts = {reply.tool_call_id: reply.content for reply in self.replies}


FRAMEWORKS = [OpenAIAgents, PydanticAI, LangGraph]
