"""Phrases of replies."""

EN = {
    "reply.hint.unauthorized": (
        "The API refused the credential or its permissions. Tell the user."
    ),
    "reply.hint.not_found": "Check the identifiers in the arguments.",
    "reply.hint.rejected": (
        "Correct the call if the message shows how. Otherwise tell the user."
    ),
    "reply.hint.rate_limited": "Wait before calling again.",
    "reply.hint.timeout": "Try again later.",
    "reply.hint.unreachable": "Try again later.",
    "reply.hint.upstream_error": (
        "The fault is the API's, not in the arguments. Try again later."
    ),
    "reply.use": "Use {tool}.",
    "reply.timed_out": "The API did not answer in time.",
    "reply.broke_off": "The connection to the API broke off: {cause}",
    "reply.no_connection": "The connection to the API could not be made: {cause}",
    "reply.misconfigured": "The connection to the API could not be made: {cause}",
    "reply.status": "The API answered {status}.",
    "reply.refused": "The API's reply says that the call did not succeed.",
    "reply.accepted": (
        "The API has accepted the work, but it is not finished and may still fail."
    ),
    "reply.too_large": "The API's reply is larger than {megabytes} MB.",
    "reply.ask_for_less": "Ask for less at a time.",
    "reply.done_too_large": (
        "The API accepted the call, but its reply is larger than {megabytes} MB. Do "
        "not repeat it."
    ),
    "reply.done_unread": (
        "The API accepted the call, but its reply could not be read to its end. Do "
        "not repeat it."
    ),
    "reply.not_json": (
        "The API accepted the call, but its reply ({media_type}) is not valid JSON, "
        "so this tool's fields could not be read from it."
    ),
    "reply.undecoded": (
        "Left as the API sent it, since it is not text in base64: {fields}."
    ),
    "reply.too_deep": "[nested too deeply]",
    "reply.too_large_to_return": (
        "The content is too large to return, so only its type and size are."
    ),
    "reply.more_pages": "The API has more pages, which this tool cannot ask for.",
    "reply.cut_list": "Showing the first {count} of {total} items.",
    "reply.cut_list_in": "Showing the first {count} of {total} items in {field}.",
    "reply.cut_stream": (
        "Showing the first {count} items of a stream that had not ended."
    ),
    "reply.squeezed": "Long values were cut short.",
    "reply.use_next_page": "Call again with next_page for the rest.",
    "reply.smaller_pages": (
        "To miss none, page through from the start with {argument} at most {count}."
    ),
    "reply.narrow": "Narrow the request to see the rest.",
}
PT = {
    "reply.hint.unauthorized": (
        "A API recusou a credencial ou as permissões dela. Avise o usuário."
    ),
    "reply.hint.not_found": "Confira os identificadores nos argumentos.",
    "reply.hint.rejected": (
        "Corrija a chamada se a mensagem mostrar como. Caso contrário, avise o usuário."
    ),
    "reply.hint.rate_limited": "Aguarde antes de chamar novamente.",
    "reply.hint.timeout": "Tente novamente mais tarde.",
    "reply.hint.unreachable": "Tente novamente mais tarde.",
    "reply.hint.upstream_error": (
        "A falha é da API, e não dos argumentos. Tente novamente mais tarde."
    ),
    "reply.use": "Utilize {tool}.",
    "reply.timed_out": "A API não respondeu a tempo.",
    "reply.broke_off": "A conexão com a API foi interrompida.",
    "reply.no_connection": "Não foi possível conectar à API.",
    "reply.misconfigured": "Não foi possível conectar à API: {cause}",
    "reply.status": "A API respondeu {status}.",
    "reply.refused": "A resposta da API diz que a chamada não teve êxito.",
    "reply.accepted": (
        "A API aceitou o trabalho, mas ele não foi concluído e ainda pode falhar."
    ),
    "reply.too_large": "A resposta da API tem mais de {megabytes} MB.",
    "reply.ask_for_less": "Peça menos de cada vez.",
    "reply.done_too_large": (
        "A API aceitou a chamada, mas a resposta tem mais de {megabytes} MB. Não a "
        "repita."
    ),
    "reply.done_unread": (
        "A API aceitou a chamada, mas não foi possível ler a resposta até o fim. "
        "Não a repita."
    ),
    "reply.not_json": (
        "A API aceitou a chamada, mas a resposta ({media_type}) não é JSON válido, "
        "por isso não foi possível ler os campos desta ferramenta."
    ),
    "reply.undecoded": (
        "Mantido como a API enviou, pois não é texto em base64: {fields}."
    ),
    "reply.too_deep": "[aninhamento profundo demais]",
    "reply.too_large_to_return": (
        "O conteúdo é grande demais, por isso só o tipo e o tamanho são devolvidos."
    ),
    "reply.more_pages": (
        "A API tem mais páginas, que esta ferramenta não consegue pedir."
    ),
    "reply.cut_list": "Mostrando os primeiros {count} de {total} itens.",
    "reply.cut_list_in": "Mostrando os primeiros {count} de {total} itens em {field}.",
    "reply.cut_stream": (
        "Mostrando os primeiros {count} itens de um fluxo que ainda não tinha "
        "terminado."
    ),
    "reply.squeezed": "Os valores longos foram encurtados.",
    "reply.use_next_page": "Chame novamente com next_page para ver o restante.",
    "reply.smaller_pages": (
        "Para não perder nenhum, percorra as páginas desde o início com {argument} "
        "de no máximo {count}."
    ),
    "reply.narrow": "Restrinja a consulta para ver o restante.",
}
