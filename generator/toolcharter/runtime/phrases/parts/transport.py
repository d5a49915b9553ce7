"""Phrases about credentials and connections."""

EN: dict[str, str] = {
    "credential.hint": "The host's credential is not working. Tell the user.",
    "credential.raised": "The host's auth callable raised {error}.",
    "credential.missing": "No credential: set {name} or pass auth=.",
    "credential.missing_for_user": (
        "No credential for {name}: this user's auth= has none, and the one in the "
        "environment is the service's."
    ),
    "credential.several": (
        "This package sends several credentials, so auth= must give a mapping with the "
        "keys {names}."
    ),
    "credential.keys": "The keys of auth= must be among {names}.",
    "credential.not_text": "The credential for {name} must be a string, not {type}.",
    "credential.not_pair": (
        "The credential for {name} must be a string or a pair of strings, not {type}."
    ),
    "credential.not_triple": (
        "The credential for {name} must be client_id:client_secret:refresh_token, or "
        "those three strings."
    ),
    "credential.unsendable": (
        "The credential for {name} holds a character that cannot be sent. Check how it "
        "was copied."
    ),
    "credential.as_argument": "The key {name} is the API's credential; leave it out.",
    "credential.as_argument.hint": "Nothing was sent.",
    "oauth.failed": "Could not get an OAuth2 token. {reason}",
    "oauth.no_token": "The reply has no access_token.",
    "oauth.hint": "The OAuth2 client is not set up properly. Tell the user.",
    "oauth.sign_in_again": (
        "The sign-in has expired or was revoked. Tell the user to sign in again."
    ),
    "transport.redirected": (
        "The API redirected the call to {address}, which was not followed."
    ),
    "transport.redirected.hint": "The API's address may have changed. Tell the user.",
    "transport.client_closed": "The host's http_client is closed.",
    "transport.host_resent": (
        "The host's http_client tried to send the request a second time, and was "
        "stopped."
    ),
    "transport.proxy_unusable": (
        "The host's HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not usable. A SOCKS proxy "
        "needs httpx2[socks]."
    ),
    "transport.trust_unusable": (
        "The host's SSL_CERT_FILE or SSL_CERT_DIR holds no readable certificate."
    ),
}
PT: dict[str, str] = {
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
    "credential.not_triple": (
        "A credencial de {name} deve ser client_id:client_secret:refresh_token, ou "
        "esses três textos."
    ),
    "credential.unsendable": (
        "A credencial de {name} contém um caractere que não pode ser enviado. "
        "Verifique como ela foi copiada."
    ),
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
        "O http_client do aplicativo tentou enviar a requisição uma segunda vez e foi "
        "impedido."
    ),
    "transport.proxy_unusable": (
        "Não é possível usar o HTTP_PROXY, HTTPS_PROXY ou ALL_PROXY do aplicativo. Um "
        "proxy SOCKS requer httpx2[socks]."
    ),
    "transport.trust_unusable": (
        "O SSL_CERT_FILE ou SSL_CERT_DIR do aplicativo não contém nenhum certificado "
        "legível."
    ),
}
