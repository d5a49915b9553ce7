"""Every fixed phrase that a model reads, in Portuguese."""

PHRASES = {
    # Tool descriptions and input schemas
    "describe.not_for": "Não serve para: {jobs}",
    "describe.use": "{text} (utilize {tool})",
    "describe.requires_any": "Informe pelo menos um destes: {arguments}",
    "describe.output": "Saída: {fields}",
    "describe.errors": "Erros: {codes}",
    "describe.prepare": (
        "Preparação: não conclui nada, então não há o que desfazer; sem aprovação"
    ),
    "describe.reversible": "Escrita: reversível",
    "describe.reversible_by": "Escrita: reversível com {by}",
    "describe.irreversible": "Escrita: não pode ser desfeita",
    "describe.approval": "exige aprovação humana",
    "describe.approval_unless": "exige aprovação humana, exceto quando {conditions}",
    "describe.approval_sometimes": "pode exigir aprovação humana",
    "describe.no_approval": "sem aprovação",
    "describe.after": "Chame primeiro {tool}, no máximo {within} antes",
    "describe.after_same": (
        "Chame primeiro {tool} com os mesmos valores de {arguments}, no máximo "
        "{within} antes"
    ),
    "describe.limits": "Limite: {limits}",
    "describe.at_most": "no máximo {limit}",
    "describe.asks_past": "exige aprovação humana acima de {limit}",
    "describe.shared": "{limit}, em conjunto como {name}",
    "describe.calls": "{count} chamadas a cada {period}",
    "describe.calls.one": "1 chamada a cada {period}",
    "describe.total": "{maximum} na soma a cada {period}",
    "describe.total_of": "{maximum} na soma de {argument} a cada {period}",
    "describe.by_everyone": "{limit} para todos os usuários juntos",
    "describe.by_each": "{limit} por {argument}",
    "describe.thousands_separator": ".",
    "describe.and": "{first} e {second}",
    "describe.is": "{argument} é {value}",
    "describe.is_in": "{argument} está em {value}",
    "describe.matches": "{argument} corresponde a {value}",
    "describe.has_length": "{argument} tem tamanho <= {value}",
    "describe.fits": "{argument} satisfaz {value}",
    # Faults in arguments
    "arguments.all": "(argumentos)",
    "arguments.hint": (
        "Nada foi enviado. Corrija todos os campos listados e chame novamente."
    ),
    "arguments.more_faults": "Apenas os primeiros {count} erros estão listados.",
    "arguments.no_object": (
        "Os argumentos devem ser um único objeto JSON, com um membro para cada "
        "argumento."
    ),
    "kind.array": "uma lista",
    "kind.boolean": "um booleano",
    "kind.integer": "um número inteiro",
    "kind.null": "nulo",
    "kind.number": "um número",
    "kind.object": "um objeto",
    "kind.string": "um texto",
    "kind.formatted": "um texto no {format}",
    "kind.left_out": "omitido",
    "kind.one_of": "um destes valores: {values}",
    "kind.or": " ou ",
    "kind.and": " e ",
    "format.named": "formato {name}",
    "format.with_example": "formato {name} (por exemplo, {example})",
    "format.bounded": "formato {name} (no máximo {example})",
    "fault.required": "É obrigatório.",
    "fault.required_as": "É obrigatório: {expected}.",
    "fault.empty": "É obrigatório, e um valor vazio não enviaria nada.",
    "fault.one_group": "Informe pelo menos uma destas opções: {groups}.",
    "fault.unknown_argument": "Não é um argumento.",
    "fault.unknown_field": "Não é um campo conhecido.",
    "fault.guess": "Você quis dizer {guess}?",
    "fault.known_names": "Nomes conhecidos: {names}.",
    "fault.no_names": "Nomes conhecidos: nenhum.",
    "fault.needless_null": "Se não houver valor, omita-o.",
    "fault.not_allowed": "Não é permitido aqui; omita-o.",
    "fault.misfit": "Não corresponde ao seu esquema.",
    "fault.other_value": "Deve ser {expected}.",
    "fault.other_type": "Deve ser {expected}, e não {given}.",
    "fault.fraction": "Deve ser {expected}, sem casas decimais.",
    "fault.format": "Deve estar no {format}.",
    "fault.base64": "Deve estar em base64, e não em texto simples.",
    "fault.minimum": "Deve ser no mínimo {rule}.",
    "fault.maximum": "Deve ser no máximo {rule}.",
    "fault.exclusive_minimum": "Deve ser maior que {rule}.",
    "fault.exclusive_maximum": "Deve ser menor que {rule}.",
    "fault.multiple_of": "Deve ser múltiplo de {rule}.",
    "fault.min_length": "Deve ter no mínimo {rule} caractere(s).",
    "fault.max_length": "Deve ter no máximo {rule} caractere(s).",
    "fault.min_items": "Deve ter no mínimo {rule} elemento(s).",
    "fault.max_items": "Deve ter no máximo {rule} elemento(s).",
    "fault.min_properties": "Deve ter no mínimo {rule} membro(s).",
    "fault.max_properties": "Deve ter no máximo {rule} membro(s).",
    "fault.unique_items": "Não pode ter elementos repetidos.",
    "fault.pattern": "Deve corresponder ao padrão {rule}",
    "fault.property_names": "Todas as chaves devem corresponder a {rule}.",
    "fault.contains": "Deve conter um elemento que corresponda a {rule}.",
    "fault.not": "Não pode corresponder a {rule}.",
    "fault.keyword": "Deve satisfazer {keyword} {rule}.",
    "fault.must_be_object": (
        "Deve ser um objeto, pois a ferramenta acrescenta membros a ele."
    ),
    "fault.renamed": "Chama-se {name} nesta ferramenta.",
    "fault.set_by_tool": "É definido pela própria ferramenta; omita-o.",
    "send.empty_path": "Não pode ser vazio, pois faz parte do caminho.",
    "send.empty_segment": (
        "Não pode começar nem terminar com barra, nem ter duas barras seguidas."
    ),
    "send.dot_segment": ('Não pode ser nem conter um segmento de caminho "." ou "..".'),
    "send.long_url": "Deixa a URL com mais de {limit} caracteres.",
    "send.swollen": (
        "Ficaria com mais de {limit} caracteres. Prefira chaves mais curtas."
    ),
    "send.header": (
        "É enviado como cabeçalho, por isso deve ser ASCII imprimível em uma só "
        "linha, sem espaços nas pontas."
    ),
    "send.cookie": (
        "É enviado como cookie, por isso deve ser ASCII imprimível, sem espaço, "
        "aspas duplas, ponto e vírgula ou barra invertida."
    ),
    "send.file": "Deve ser o próprio conteúdo em base64, e não um caminho ou uma URL.",
    "send.odd_key": "A chave {key} não pode ser vazia nem conter colchetes.",
    "send.taken_key": "A chave {key} já é usada por outra parte da requisição.",
    "input.file": "O conteúdo do arquivo em base64, nunca um caminho.",
    "input.plain_text": "Informe texto simples; a ferramenta faz a codificação.",
    "input.raw_body": "O corpo em {media_type}.",
    # Guards, approvals and repeats
    "tell_the_user": "Avise o usuário.",
    "check": "Use {check} para ver o que aconteceu.",
    "reason": "Motivo informado: {reason}",
    "tool.unknown": "Não existe ferramenta chamada {name}.",
    "tool.guess": "Você quis dizer {guess}?",
    "tool.list": "As ferramentas são: {tools}.",
    "tool.none": "Não há ferramentas.",
    "json.invalid": "Os argumentos não são um JSON válido.",
    "json.invalid_at": (
        "Os argumentos não são um JSON válido (linha {line}, coluna {column})."
    ),
    "json.too_large": (
        "Os argumentos são grandes demais: os limites são {characters} caracteres e "
        "{values} valores."
    ),
    "json.too_deep": "Os argumentos têm mais de {depth} níveis de aninhamento.",
    "json.huge_number": "É um número grande demais.",
    "json.too_many_digits": "Tem mais dígitos do que cabem. Use no máximo 15.",
    "json.not_finite": "Deve ser um número finito.",
    "json.python_value": "Deve ser um valor JSON, e não um {type} do Python.",
    "json.key_not_text": "Toda chave deve ser um texto.",
    "json.repeated_key": "Foi informado mais de uma vez.",
    "json.lone_surrogate": (
        "Contém um caractere substituto isolado, que não é Unicode válido."
    ),
    "ledger.down": (
        "Nada foi enviado, porque o registro que protege esta ferramenta não pode "
        "ser usado."
    ),
    "ledger.down.hint": "Tente de novo mais tarde. Se persistir, avise o usuário.",
    "ledger.newer": (
        "Nada foi enviado. O registro está na versão {found}, mais nova que a "
        "{known} deste pacote. Atualize o toolcharter e gere o pacote de novo."
    ),
    "ledger.broken.hint": (
        "Avise o usuário de que esta ferramenta está fora de serviço."
    ),
    "paused": "Nada foi enviado: uma pessoa pausou esta ferramenta.",
    "paused.hint": "Avise o usuário e não tente contornar a pausa.",
    "prepare.required": (
        "Nada foi enviado: é preciso um resultado de {tool} ainda não usado, de no "
        "máximo {within} atrás."
    ),
    "prepare.hint": "Chame {tool} primeiro e depois repita esta chamada.",
    "prepare.same.hint": (
        "Chame {tool} primeiro, com os mesmos valores de {arguments}, e depois "
        "repita esta chamada."
    ),
    "held_up": "Nada foi enviado: outra alteração do mesmo registro está em andamento.",
    "held_up.hint": "Espere alguns segundos e repita a chamada.",
    "unsettled": (
        "Nada foi enviado: ainda não se sabe se uma alteração anterior do mesmo "
        "registro teve efeito ({id})."
    ),
    "unsettled.hint": (
        "Não reformule a chamada nem tente contorná-la. Avise o usuário de que uma "
        "pessoa precisa verificar a alteração anterior primeiro."
    ),
    "rule.hint": "Uma regra de negócio recusa esta chamada. Não tente contorná-la.",
    "rule.unchecked": (
        "A chamada foi interrompida, porque não foi possível verificar uma regra de "
        "negócio."
    ),
    "rule.unchecked.hint": (
        "Confira se não falta nenhum argumento. Caso contrário, avise o usuário."
    ),
    "rule.unchecked.retry.hint": "Tente de novo mais tarde.",
    "lookup.not_found": (
        "Nada foi enviado: um registro citado nesta chamada não foi encontrado."
    ),
    "value.unknown": "(desconhecido)",
    "host.refused": "Nada foi enviado: a aplicação recusou esta chamada.",
    "host.refused.hint": "Não tente contornar a recusa. Avise o usuário.",
    "success.unjudged": "A resposta da API não diz se a chamada deu certo.",
    "output.uncomputed": (
        "A chamada deu certo, mas estes campos não puderam ser calculados e foram "
        "omitidos: {fields}."
    ),
    "limit.calls": (
        "Nada foi enviado: esta ferramenta permite {count} chamadas a cada {per}."
    ),
    "limit.calls.one": (
        "Nada foi enviado: esta ferramenta permite {count} chamada a cada {per}."
    ),
    "limit.total": (
        "Nada foi enviado: isso ultrapassaria o total de {maximum} a cada {per} "
        "desta ferramenta."
    ),
    "limit.shared": "Outras ferramentas também podem contar para este limite ({name}).",
    "limit.negative": (
        "Nada foi enviado: um valor negativo não pode contar para o limite desta "
        "ferramenta."
    ),
    "limit.hint": (
        "A próxima será possível em {wait}. Avise o usuário e não tente contornar o "
        "limite."
    ),
    "limit.never.hint": "Avise o usuário e não tente contornar o limite.",
    "approval.required": (
        "Nada foi enviado: uma pessoa precisa aprovar esta chamada ({id})."
    ),
    "approval.required.hint": (
        "Avise o usuário. Depois da aprovação, repita a chamada com os mesmos "
        "argumentos."
    ),
    "approval.denied": "Nada foi enviado: esta chamada não foi aprovada.",
    "approval.denied.hint": (
        "Não tente de novo nem contorne a recusa. Pergunte ao usuário o que ele "
        "prefere fazer."
    ),
    "approval.why.denied": (
        "Há pouco, uma pessoa negou uma chamada desta ferramenta para este usuário."
    ),
    "approval.why.limit": (
        "Esta chamada ultrapassaria o que é permitido sem aprovação: {limit}."
    ),
    "approval.outdated": (
        "Nada foi enviado: a solicitação mudou a cada vez que foi aprovada."
    ),
    "replay": "Nada de novo aconteceu: isto foi feito em {time}.",
    "replay.result": "Este é o resultado daquela vez.",
    "replay.no_result": "A resposta da API não ficou registrada.",
    "replay.reversed": "Uma alteração posterior pode tê-lo revertido.",
    "confirmed": (
        "A resposta da API se perdeu, mas uma verificação mostra que isto foi "
        "feito. Não repita."
    ),
    "conflict": (
        "Nada foi enviado: em {time} houve uma chamada igual em {same}, mas com "
        "outros argumentos."
    ),
    "conflict.key": "chave de idempotência",
    "conflict.identity": "identidade",
    "conflict.hint": "Não varie os argumentos para forçar o envio. Avise o usuário.",
    "running": (
        "A mesma chamada ainda está em andamento em outro lugar. Nada mais foi enviado."
    ),
    "running.approver": (
        "A mesma chamada ainda aguarda aprovação em outro lugar. Nada mais foi enviado."
    ),
    "running.hint": (
        "Espere alguns segundos e repita-a com os mesmos argumentos para obter o "
        "resultado."
    ),
    "unknown": "Esta alteração pode ter tido efeito ou não.",
    "unknown.still": (
        "Isto já foi tentado em {time} e pode ter tido efeito. Não foi enviado de novo."
    ),
    "unknown.hint": "Não tente de novo, nem com outros argumentos.",
    "unknown.resolve.hint": (
        "Avise o usuário de que uma pessoa precisa resolver a operação {id}."
    ),
    "unknown.repeat.hint": (
        "Repita a chamada com exatamente os mesmos argumentos, o que é seguro nesta "
        "ferramenta. Não os altere."
    ),
    # Connections and credentials
    "credential.hint": "A credencial do aplicativo não funciona. Avise o usuário.",
    "credential.raised": "A função que fornece a credencial falhou com {error}.",
    "credential.missing": "Falta a credencial: defina {name} ou passe auth=.",
    "credential.missing_for_user": (
        "Falta a credencial de {name}: o auth= deste usuário não a contém, e a do "
        "ambiente pertence ao serviço."
    ),
    "credential.several": (
        "Este pacote envia várias credenciais, por isso auth= deve fornecer um "
        "mapeamento com as chaves {names}."
    ),
    "credential.keys": "As chaves de auth= devem estar entre {names}.",
    "credential.not_text": "A credencial de {name} deve ser um texto, e não {type}.",
    "credential.not_pair": (
        "A credencial de {name} deve ser um texto ou um par de textos, e não {type}."
    ),
    "credential.no_refresh": (
        "A credencial de {name} não aceita token de renovação. Acrescente "
        "`grant: refresh_token` a `auth:` e gere o pacote de novo."
    ),
    "credential.not_triple": (
        "A credencial de {name} deve ser client_id:client_secret:refresh_token, ou "
        "esses três textos."
    ),
    "credential.unsendable": (
        "A credencial de {name} contém um caractere que não pode ser enviado. "
        "Verifique como ela foi copiada."
    ),
    "credential.of_another_api": "A requisição contém a credencial de outra API.",
    "credential.as_argument": "A chave {name} é a credencial da API; não a inclua.",
    "credential.as_argument.hint": "Nada foi enviado.",
    "oauth.failed": "Não foi possível obter um token OAuth2. {reason}",
    "oauth.no_token": "A resposta não contém access_token.",
    "oauth.hint": "O cliente OAuth2 não está bem configurado. Avise o usuário.",
    "oauth.sign_in_again": (
        "A sessão expirou ou foi revogada. Peça ao usuário que entre novamente."
    ),
    "transport.redirected": (
        "A API redirecionou a chamada para {address}, e o redirecionamento não foi "
        "seguido."
    ),
    "transport.redirected.hint": "O endereço da API pode ter mudado. Avise o usuário.",
    "transport.client_closed": "O http_client do aplicativo está fechado.",
    "transport.host_resent": (
        "O http_client do aplicativo tentou enviar a requisição uma segunda vez e "
        "foi impedido."
    ),
    "transport.proxy_unusable": (
        "Não é possível usar o HTTP_PROXY, HTTPS_PROXY ou ALL_PROXY do aplicativo. "
        "Um proxy SOCKS requer httpx2[socks]."
    ),
    "transport.trust_unusable": (
        "O SSL_CERT_FILE ou SSL_CERT_DIR do aplicativo não contém nenhum "
        "certificado legível."
    ),
    # The API's replies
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
    "reply.in_part": (
        "A API pode ter feito só uma parte. Confira o resultado de cada item e chame "
        "de novo apenas com os que falharam."
    ),
    "reply.web_page": "Veio uma página da web no lugar da resposta da API.",
    "reply.unexpected": "A resposta não é o JSON que a API deveria enviar.",
    "reply.unended": "O fluxo de progresso da API parou antes do fim.",
    "reply.cut_stream_start": "Mostrando os últimos {count} de {total} itens.",
    "replay.accepted": (
        "A API aceitou esta mesma chamada em {time}, por isso ela não foi enviada de "
        "novo. O trabalho pode estar em andamento ou ter falhado. Se falhou, um "
        "operador pode reabrir {id}."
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
    # Providers, frameworks and MCP
    "keyword.minimum": "No mínimo {value}.",
    "keyword.maximum": "No máximo {value}.",
    "keyword.exclusiveMinimum": "Maior que {value}.",
    "keyword.exclusiveMaximum": "Menor que {value}.",
    "keyword.multipleOf": "Múltiplo de {value}.",
    "keyword.minLength": "Comprimento mínimo: {value}.",
    "keyword.maxLength": "Comprimento máximo: {value}.",
    "keyword.minItems": "Número mínimo de itens: {value}.",
    "keyword.maxItems": "Número máximo de itens: {value}.",
    "keyword.pattern": "Deve corresponder a {value}.",
    "keyword.format": "Formato: {value}.",
    "keyword.default": "Padrão: {value}.",
    "keyword.enum": "Um dos valores {value}.",
    "keyword.not": "Não pode corresponder ao esquema {value}.",
    "mcp.unknown_caller": "Nada foi feito: este servidor não sabe quem está chamando.",
    "prompt.approve": "Aprovar {name}? {does}",
    "prompt.reversible": "É possível desfazer.",
    "prompt.irreversible": "Não é possível desfazer.",
    "prompt.send": "Enviar esta requisição",
    "prompt.reason": "Se não, por quê? O modelo será informado.",
    "prompt.shortened": "Há valores abreviados. Para ler tudo, execute: {command}",
}
