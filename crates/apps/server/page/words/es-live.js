// Spanish for devices, shares and voice.
export const live = {
  Device: "Dispositivo",
  Shared: "Compartido",
  Camera: "Cámara",
  Screen: "Pantalla",
  "Serial port": "Puerto serie",
  "MQTT topic": "Tema MQTT",
  "Live devices": "Dispositivos en directo",
  "Details of {name}": "Detalles de {name}",
  "someone who has left": "alguien que ya no está",
  "Connecting…": "Conectando…",
  Connected: "Conectado",
  Disconnected: "Desconectado",
  "No news from the server": "Sin noticias del servidor",
  "1 line": "1 línea",
  "{count} lines": "{count} líneas",
  "{count} a second": "{count} por segundo",
  "{count} dropped": "{count} descartadas",
  "Last lines of {name}": "Últimas líneas de {name}",
  "{name}, from {low} to {high}": "{name}, entre {low} y {high}",

  "Wake an agent when a device prints something":
    "Despertar a un agente cuando un dispositivo escriba algo",
  Watched: "Vigilado",
  "wakes {name}": "despierta a {name}",
  "Set by {name}": "Lo pidió {name}",
  "1 wake": "1 aviso",
  "{count} wakes": "{count} avisos",
  "Stop watching": "Dejar de vigilar",
  "{by} set a watch on {device}: “{pattern}” wakes {agent}":
    "{by} puso a vigilar {device}: «{pattern}» despierta a {agent}",
  "{by} ended a watch on {device}": "{by} quitó una vigilancia de {device}",

  "Share your camera": "Compartir tu cámara",
  "Share your screen": "Compartir tu pantalla",
  "You are sharing your camera with this room.": "Estás compartiendo tu cámara con esta sala.",
  "You are sharing your screen with this room.": "Estás compartiendo tu pantalla con esta sala.",
  "Stop sharing": "Dejar de compartir",
  "Your sharing has ended.": "Has dejado de compartir.",
  "{by} ended your sharing.": "{by} detuvo lo que compartías.",
  "{name} is sharing their camera": "{name} está compartiendo su cámara",
  "{name} is sharing their screen": "{name} está compartiendo su pantalla",
  "{by} shared their camera": "{by} compartió su cámara",
  "{by} shared their screen": "{by} compartió su pantalla",
  "Latest frame of {name}": "Última imagen de {name}",
  "No picture is arriving.": "No llega ninguna imagen.",
  Enlarge: "Ampliar",

  "Browsers allow the microphone, the camera and the screen only over HTTPS or on localhost. Open this server at such an address.":
    "Los navegadores solo permiten usar el micrófono, la cámara y la pantalla con HTTPS o en localhost. Abre este servidor en una dirección así.",
  "No microphone was found. Connect one, then try again.":
    "No se encontró ningún micrófono. Conecta uno y vuelve a intentarlo.",
  "This page may not use the microphone. Allow it in the browser's settings for this site, then try again.":
    "Esta página no tiene permiso para usar el micrófono. Dáselo en los ajustes del navegador para este sitio y vuelve a intentarlo.",
  "The microphone could not be opened. Close other programs that use it, then try again.":
    "No se pudo abrir el micrófono. Cierra los demás programas que lo usen y vuelve a intentarlo.",
  "No camera was found. Connect one, then try again.":
    "No se encontró ninguna cámara. Conecta una y vuelve a intentarlo.",
  "This page may not use the camera. Allow it in the browser's settings for this site, then try again.":
    "Esta página no tiene permiso para usar la cámara. Dáselo en los ajustes del navegador para este sitio y vuelve a intentarlo.",
  "The camera could not be opened. Close other programs that use it, then try again.":
    "No se pudo abrir la cámara. Cierra los demás programas que la usen y vuelve a intentarlo.",
  "This browser cannot share a screen. Use one on a computer.":
    "Este navegador no puede compartir la pantalla. Usa uno de escritorio.",
  "The screen was not shared. Choose what to share when the browser asks, and let it record the screen in the system's settings.":
    "No se compartió la pantalla. Elige qué compartir cuando el navegador lo pregunte, y permítele grabar la pantalla en los ajustes del sistema.",
  "The screen could not be captured. Let the browser record it in the system's settings, then try again.":
    "No se pudo capturar la pantalla. Permite que el navegador la grabe en los ajustes del sistema y vuelve a intentarlo.",

  "Speak instead of typing": "Hablar en vez de escribir",
  "Write it as /voice, or with any of: off, hands-free, aloud, en, es, auto.":
    "Escribe /voice, solo o con alguna de estas opciones: off, hands-free, aloud, en, es, auto.",
  Voice: "Voz",
  Dictate: "Dictar",
  "Turn voice off": "Desactivar la voz",
  "Hands-free": "Manos libres",
  "Read aloud": "Leer en voz alta",
  "The language that you speak": "El idioma en que hablas",
  "Any language": "Cualquier idioma",
  "Press the microphone and speak, or hold it while you do.":
    "Pulsa el micrófono y habla, o mantenlo pulsado mientras hablas.",
  "Hands-free: what you say is sent when you pause.":
    "Manos libres: lo que digas se envía cuando hagas una pausa.",
  "Hands-free is paused. Press the microphone to go on.":
    "Manos libres está en pausa. Pulsa el micrófono para seguir.",
  "Opening the microphone…": "Abriendo el micrófono…",
  Recording: "Grabando",
  "let go to end": "suelta para terminar",
  "a pause ends it": "termina con una pausa",
  Discard: "Descartar",
  "Transcribing…": "Transcribiendo…",
  "The first time, the server may have to download its model.":
    "La primera vez, puede que el servidor tenga que descargar su modelo.",
  Speaking: "Leyendo",
  "Stop reading": "Dejar de leer",
  "No speech was heard. If you spoke, check that the microphone is not muted.":
    "No se oyó ninguna voz. Si hablaste, comprueba que el micrófono no esté silenciado.",
  "No words were made out.": "No se entendió ninguna palabra.",
  "This browser has no voice to read with. Install one in the system's speech settings, or use another browser.":
    "Este navegador no tiene ninguna voz con la que leer. Instala una en los ajustes de voz del sistema, o usa otro navegador.",
};
