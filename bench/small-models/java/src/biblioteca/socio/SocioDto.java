package biblioteca.socio;

public record SocioDto(long id, String nombre) {}
