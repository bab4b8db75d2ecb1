# Writes OUTPUT, which defines tessera_plugin_digest from the files LOADER and GENERATOR.
file(SHA1 ${LOADER} loader)
file(SHA1 ${GENERATOR} generator)
string(SHA1 digest ${loader}${generator})
file(WRITE ${OUTPUT} "extern \"C\" const char tessera_plugin_digest[] = \"${digest}\";\n")
