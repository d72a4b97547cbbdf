package biblioteca.socio;

public record Socio(long id, String nombre, String correo) {}
